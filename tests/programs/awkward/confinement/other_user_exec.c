/* As root, becomes a user who may not be able to read the profiler's files, and starts programs.
 * Their loader must have nothing to complain about. */
#include "tests/programs/awkward/awkward.h"

#include <grp.h>

int main(int argc, char **argv UNUSED)
{
	if (argc == 1) {
		int self = open(SELF, O_RDONLY | O_CLOEXEC);
		if (geteuid() == 0)
			CHECK(setgroups(0, NULL) == 0 && setgid(65533) == 0 && setuid(65533) == 0);
		CHECK(system("exit 7") == 7 << 8);
		fexecve(self, (char *[]){ "again", "again", NULL }, environ);
		err(1, "exec");
	}
	marked_work(WORK_US);
	return say_ok();
}
