/* Sets every signal back to its default action and unblocks all of them.
 * No signal may then arrive and end the process. */
#include "tests/programs/awkward/awkward.h"

int main(void)
{
	struct sigaction action = { .sa_handler = SIG_DFL };
	sigset_t none;
	for (int sig = 1; sig < NSIG; sig++)
		sigaction(sig, &action, NULL);
	for (int sig = 1; sig < NSIG; sig++)
		signal(sig, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	marked_work(WORK_US);
	puts("ok");
}
