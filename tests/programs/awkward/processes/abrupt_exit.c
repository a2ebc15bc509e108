/* Leaves by the exit_group system call straight after its work.
 * No exit handler may run and the status must be 0. */
#include "tests/programs/awkward/awkward.h"

static void too_late(void)
{
	dprintf(1, "an exit handler ran\n");
	_exit(1);
}

int main(void)
{
	atexit(too_late);
	marked_work(WORK_US);
	syscall(SYS_exit_group, write(1, "ok\n", 3) != 3);
}
