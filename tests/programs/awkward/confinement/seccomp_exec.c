/* Forbids sockets, timers and perf on pain of death, as a service manager does, and then forks and
 * runs a new program under that filter. */
#include "tests/programs/awkward/confinement/confine.h"

static void run_again(int unused UNUSED)
{
	burn(BRIEFLY_US);
	exec_self("confined");
}

int main(int argc, char **argv UNUSED)
{
	struct sock_filter rules[] = {
		LOAD_CALL,
		FORBID(socket),
		FORBID(memfd_create),
		FORBID(perf_event_open),
		FORBID(timer_create),
		OTHERWISE(ALLOW),
	};
	if (argc > 1) {
		marked_work(WORK_US);
		return 0;
	}
	install_filter(FILTER(rules), 0);
	CHECK(status_of(run_again, 0) == 0);
	return say_ok();
}
