/* Looks at its mask inside its handlers. Exactly what it asked for must be blocked there, a signal
 * raised inside must wait for the return, and the return must undo any change to the mask. */
#include "tests/programs/awkward/awkward.h"

static volatile int depth;

static void raise_again(int sig)
{
	CHECK(++depth == 1 && is_blocked(sig) && is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
	count_delivery(sig);
	if (deliveries[sig] == 1)
		raise(sig);
	burn(BRIEFLY_US);
	depth--;
}

static void nest(int sig)
{
	CHECK(!is_blocked(sig));
	if (++depth < 3)
		raise(sig);
	CHECK(depth == 3);
}

static void block_all(int sig UNUSED)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
}

int main(void)
{
	handle(SIGUSR2, block_all, 0);
	EACH_SAMPLING_SIGNAL(sig) {
		struct sigaction action = { .sa_handler = raise_again, .sa_mask = only(SIGUSR1) };
		depth = 0;
		CHECK(sigaction(sig, &action, NULL) == 0 && raise(sig) == 0);
		CHECK(deliveries[sig] == 2 && !is_blocked(sig) && !is_blocked(SIGUSR1));
		handle(sig, nest, SA_NODEFER);
		CHECK(raise(sig) == 0 && depth == 3);
		CHECK(raise(SIGUSR2) == 0 && !is_blocked(sig));
	}
	marked_work(WORK_US);
	return say_ok();
}
