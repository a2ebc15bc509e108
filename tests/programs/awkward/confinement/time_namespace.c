/* Works in a child whose monotonic clock is a day ahead of the machine's. */
#include "tests/programs/awkward/confinement/confine.h"

static void work(int unused UNUSED)
{
	marked_work(WORK_US);
}

int main(void)
{
	enter_namespaces(CLONE_NEWTIME);
	int offsets = open("/proc/self/timens_offsets", O_WRONLY);
	CHECK(dprintf(offsets, "monotonic 86400 0\n") > 0 && close(offsets) == 0);
	CHECK(status_of(work, 0) == 0);
	return say_ok();
}
