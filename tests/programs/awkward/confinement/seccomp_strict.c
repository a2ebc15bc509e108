/* Enters seccomp's strict mode, which leaves it read, write and exit, and also takes away the
 * cycle counter, so that reading the clock is a fault. */
#define OWN_MARKED_WORK
#include "tests/programs/awkward/confinement/confine.h"

MARKED void marked_work(long rounds)
{
	spin(rounds);
}

int main(void)
{
	enum {
		TRIAL = 5000000
	};
	long start = thread_cpu_us();
	spin(TRIAL);
	long rounds = TRIAL * (WORK_US / (thread_cpu_us() - start + 1) + 1);
	/* The mode cannot be entered under a filter, such as a container's. */
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0 ||
	      prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER);
	marked_work(rounds);
	syscall(SYS_exit, say_ok());
}
