/* Resets its handlers and mask in a vfork child before exec, as Python and shells do. The child
 * shares the parent's memory, yet the parent's own handlers and mask must not change. */
#include "tests/programs/awkward/awkward.h"

static __attribute__((noinline)) pid_t spawn(void)
{
	pid_t child = vfork();
	if (child == 0) {
		EACH_SAMPLING_SIGNAL(sig) {
			handle(sig, SIG_DFL, 0);
			change_mask(SIG_UNBLOCK, sig);
		}
		exec_self("child");
	}
	return child;
}

int main(int argc, char **argv UNUSED)
{
	if (argc > 1)
		return is_blocked(SIGTRAP) || is_blocked(SIGURG) || handler_of(SIGTRAP) != SIG_DFL;
	EACH_SAMPLING_SIGNAL(sig) {
		handle(sig, sig == SIGTRAP ? SIG_IGN : count_delivery, 0);
		change_mask(SIG_BLOCK, sig);
	}
	for (int round = 0; round < 10; round++) {
		CHECK(wait_status(spawn()) == 0);
		EACH_SAMPLING_SIGNAL(sig)
			CHECK(handler_of(sig) == (sig == SIGTRAP ? SIG_IGN : count_delivery) &&
			      is_blocked(sig));
	}
	marked_work(WORK_US);
	return say_ok();
}
