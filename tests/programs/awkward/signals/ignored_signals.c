/* Ignores the sampling signals. They must stay ignored, also after exec and posix_spawn. */
#include "tests/programs/awkward/awkward.h"

#include <spawn.h>

static void check_ignored(void)
{
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(handler_of(sig) == SIG_IGN && raise(sig) == 0 && kill(getpid(), sig) == 0);
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		pid_t child;
		EACH_SAMPLING_SIGNAL(sig)
			CHECK(signal(sig, SIG_IGN) == SIG_DFL);
		burn(BRIEFLY_US);
		check_ignored();
		CHECK(!posix_spawn(&child, SELF, NULL, NULL, (char *[]){ "again", "spawned", NULL },
				   environ));
		CHECK(wait_status(child) == 0);
		exec_self("last");
	}
	check_ignored();
	if (strcmp(argv[1], "spawned") == 0)
		return 0;
	marked_work(WORK_US);
	return say_ok();
}
