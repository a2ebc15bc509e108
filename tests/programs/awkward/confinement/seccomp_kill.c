/* Allows only the calls that it makes itself, on pain of death. It has no handlers, so the return
 * from a signal handler is not among them. */
#include "tests/programs/awkward/confinement/confine.h"

int main(void)
{
	struct sock_filter rules[] = { LOAD_CALL, ALLOW_WORK, OTHERWISE(KILL_PROCESS) };
	install_filter(FILTER(rules), 0);
	marked_work(WORK_US);
	return say_ok();
}
