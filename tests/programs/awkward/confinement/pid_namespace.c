/* Works as process 1 of a new PID namespace, in a second thread and after exec. Such a process
 * does not get signals that it has no handler for. */
#include "tests/programs/awkward/confinement/confine.h"

static void be_init(int unused UNUSED)
{
	CHECK(getpid() == 1);
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(kill(1, sig) == 0);
	join_thread(start_thread(work_in_thread, NULL));
	exec_self("init");
}

int main(int argc, char **argv UNUSED)
{
	if (argc > 1) {
		marked_work(WORK_US / 4);
		return getpid() != 1;
	}
	enter_namespaces(CLONE_NEWPID);
	CHECK(status_of(be_init, 0) == 0);
	return say_ok();
}
