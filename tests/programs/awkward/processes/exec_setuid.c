/* Runs a set-user-id copy of itself, which as root changes the user, and a copy that it may run
 * but not read. Both must start in silence. */
#include "tests/programs/awkward/awkward.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
	OTHER_USER = 65533
};

static void run_copy(int user)
{
	execl("./copy", "copy", user == OTHER_USER ? "other" : "same", (char *)NULL);
	err(1, "exec");
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		burn(BRIEFLY_US);
		CHECK((geteuid() == OTHER_USER) == (strcmp(argv[1], "other") == 0));
		return 0;
	}
	copy_program(SELF, "copy");
	CHECK(chmod("copy", 0111) == 0 && status_of(run_copy, 0) == 0);
	struct statvfs mount;
	CHECK(statvfs(".", &mount) == 0);
	bool is_honoured = !(mount.f_flag & ST_NOSUID) && !prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
	int user = is_honoured && chown("copy", OTHER_USER, -1) == 0 ? OTHER_USER : 0;
	CHECK(chmod("copy", 04755) == 0 && status_of(run_copy, user) == 0);
	marked_work(WORK_US);
	return say_ok();
}
