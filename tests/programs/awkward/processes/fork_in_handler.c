/* Forks from a timer's handler on an alternate stack, wherever it was busy, as crash reporters do.
 * Each child returns from the handler into the interrupted code and must go on from there. */
#include "tests/programs/awkward/awkward.h"

#include <sys/time.h>

static volatile sig_atomic_t child;

static void split(int sig UNUSED)
{
	child = fork();
}

int main(void)
{
	CHECK(sigaltstack(&(stack_t){ .ss_sp = guarded_memory(65536), .ss_size = 65536 }, NULL) ==
	      0);
	handle(SIGALRM, split, SA_ONSTACK);
	for (int round = 0; round < 30; round++) {
		child = -2;
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 500 } }, NULL);
		while (child == -2)
			is_blocked(SIGTRAP);
		if (child == 0) {
			burn(1000);
			_exit(7);
		}
		CHECK(wait_status(child) == 7 << 8);
	}
	marked_work(WORK_US);
	return say_ok();
}
