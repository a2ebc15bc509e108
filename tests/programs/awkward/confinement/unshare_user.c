/* Enters a new user namespace, which needs a single-threaded process. The system
 * may forbid namespaces, but the process must not turn out to have extra threads. */
#include "tests/programs/awkward/awkward.h"

#include <sched.h>

int main(void)
{
	/* Changes nothing, but fails if another thread or process shares this memory. */
	if (unshare(CLONE_VM) && errno == EINVAL)
		errx(1, "not single-threaded");
	if (unshare(CLONE_NEWUSER) && errno != EPERM && errno != EACCES && errno != ENOSPC &&
	    errno != EINVAL && errno != ENOSYS)
		err(1, "unshare");
	marked_work(WORK_US);
	puts("ok");
}
