/* Enters a new network namespace, where no socket of the outside can be reached, and works there
 * in a child and after exec. */
#include "tests/programs/awkward/confinement/confine.h"

static void work(int unused UNUSED)
{
	marked_work(WORK_US / 2);
}

int main(int argc, char **argv UNUSED)
{
	if (argc > 1) {
		work(0);
		return say_ok();
	}
	enter_namespaces(CLONE_NEWNET);
	CHECK(status_of(work, 0) == 0);
	exec_self("inside");
}
