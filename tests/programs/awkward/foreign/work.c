/* Built in the ways that do not go with a preloaded library: static, with musl, for 32 bits and
 * with sanitizers. It unblocks every signal, so one left pending by an earlier program kills it. */
#include "tests/programs/awkward/awkward.h"

int main(void)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	join_thread(start_thread(work_in_thread, NULL));
	return say_ok();
}
