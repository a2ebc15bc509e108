/* As root, moves into a root directory without /proc and becomes an unprivileged user;
 * as anyone, turns off dumping. A thread started afterwards must still do its work. */
#include "tests/programs/awkward/awkward.h"

#include <grp.h>
#include <sys/prctl.h>

static void *worker(void *arg)
{
	marked_work(WORK_US);
	return arg;
}

int main(void)
{
	pthread_t thread;
	if (geteuid() == 0) {
		if (chroot("/usr/share") ? errno != EPERM : chdir("/"))
			err(1, "chroot");
		if ((setgroups(0, NULL) || setgid(65534) || setuid(65534)) && errno != EPERM &&
		    errno != EINVAL)
			err(1, "setuid");
	}
	if (prctl(PR_SET_DUMPABLE, 0))
		err(1, "prctl");
	if (pthread_create(&thread, NULL, worker, NULL))
		errx(1, "no thread");
	pthread_join(thread, NULL);
	if (prctl(PR_GET_DUMPABLE) != 0)
		errx(1, "dumping was turned back on");
	puts("ok");
}
