/* Starts itself again with standard input and error closed, and forks with every descriptor in
 * use. The lowest free descriptor must be the one it expects each time. */
#include "tests/programs/awkward/awkward.h"

#include <sys/resource.h>

static void work_without_descriptors(int unused UNUSED)
{
	CHECK(dup(1) == -1 && errno == EMFILE);
	burn(BRIEFLY_US);
}

int main(int argc, char **argv UNUSED)
{
	if (argc == 1) {
		close(0);
		closefrom(2);
		exec_self("closed");
	}
	marked_work(WORK_US);
	CHECK(dup(1) == 0 && dup(1) == 2 && dup(1) == 3);
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4, 4 }) == 0);
	CHECK(status_of(work_without_descriptors, 0) == 0);
	return say_ok();
}
