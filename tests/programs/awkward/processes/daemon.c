/* Becomes a daemon: two forks, a new session, no descriptors, and its title written over the
 * environment. The daemon does the work and reports through the one pipe it kept. */
#include "tests/programs/awkward/awkward.h"

static void become_daemon(int report)
{
	CHECK(daemon(0, 0) == 0 && dup2(report, 3) == 3);
	closefrom(4);
	for (char **entry = environ; *entry; entry++)
		memset(*entry, 'x', strlen(*entry));
	clearenv();
	if (fork() == 0) {
		marked_work(WORK_US);
		CHECK(write(3, "k", 1) == 1);
	}
}

int main(void)
{
	int ends[2];
	char byte;
	CHECK(pipe(ends) == 0 && status_of(become_daemon, ends[1]) == 0 && close(ends[1]) == 0);
	CHECK(read(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 0);
	return say_ok();
}
