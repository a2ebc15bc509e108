/* Starts a thread with clone alone, so that it shares the main thread's thread-local data, and
 * lets both compute at once. */
#include "tests/programs/awkward/awkward.h"

#include <sched.h>
#include <stdatomic.h>

static atomic_bool stop;
static _Atomic pid_t alive = 1;

static int compute(void *unused UNUSED)
{
	while (!stop)
		spin(1000);
	return 0;
}

int main(void)
{
	int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
		    CLONE_CHILD_CLEARTID;
	CHECK(clone(compute, guarded_memory(65536) + 65536, flags, NULL, NULL, NULL, &alive) > 0);
	marked_work(WORK_US);
	stop = true;
	while (alive)
		sched_yield();
	return say_ok();
}
