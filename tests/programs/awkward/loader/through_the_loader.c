/* Starts itself again as an argument of the dynamic loader, as bundled applications do. */
#include "tests/programs/awkward/awkward.h"

int main(int argc, char **argv UNUSED)
{
	if (argc == 1) {
		execl(LOADER, LOADER, beside_self("through_the_loader"), "again", (char *)NULL);
		err(1, "exec");
	}
	marked_work(WORK_US);
	return say_ok();
}
