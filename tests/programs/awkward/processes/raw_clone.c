/* Makes children without the C library's fork, so no fork handler runs: by the system call, by
 * clone with and without shared memory, and by _Fork. Each child starts a little work of its own.
 */
#include "tests/programs/awkward/awkward.h"

#include <sched.h>

static int child_body(void *status)
{
	burn(BRIEFLY_US);
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(handler_of(sig) == SIG_DFL && !is_blocked(sig));
	return (int)(long)status;
}

int main(void)
{
	char *stack = guarded_memory(65536) + 65536;
	pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (child == 0)
		_exit(child_body((void *)1));
	CHECK(wait_status(child) == 1 << 8);
	CHECK(wait_status(clone(child_body, stack, SIGCHLD, (void *)2)) == 2 << 8);
	CHECK(wait_status(clone(child_body, stack, CLONE_VM | CLONE_VFORK, (void *)3)) == 3 << 8);
	child = _Fork();
	if (child == 0) {
		marked_work(WORK_US);
		_exit(4);
	}
	CHECK(wait_status(child) == 4 << 8);
	return say_ok();
}
