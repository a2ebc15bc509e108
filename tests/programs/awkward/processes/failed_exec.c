/* Tries programs that cannot start. Each attempt must give its own error and leave the mask, the
 * actions and the environment as they were, and the work that follows must be seen. */
#include "tests/programs/awkward/awkward.h"

#include <spawn.h>
#include <sys/stat.h>

int main(void)
{
	char *arguments[] = { "none", NULL }, **before = environ;
	pid_t child;
	CHECK(mkfifo("fifo", 0755) == 0 && close(open("empty", O_CREAT | O_WRONLY, 0755)) == 0);
	handle(SIGURG, SIG_IGN, 0);
	change_mask(SIG_BLOCK, SIGTRAP);
	alarm(60);
	for (int round = 0; round < 100; round++) {
		CHECK(execv("/no/such/file", arguments) == -1 && errno == ENOENT);
		CHECK(execvp("no-such-program", arguments) == -1);
		CHECK(execv("/", arguments) == -1 && errno == EACCES);
		CHECK(execv("fifo", arguments) == -1 && errno == EACCES);
		CHECK(execv("empty", arguments) == -1 && errno == ENOEXEC);
		CHECK(fexecve(999, arguments, environ) == -1 && errno == EBADF);
		CHECK(posix_spawn(&child, "/no/such/file", NULL, NULL, arguments, NULL) == ENOENT);
	}
	CHECK(environ == before && handler_of(SIGURG) == SIG_IGN);
	CHECK(is_blocked(SIGTRAP) && !is_blocked(SIGURG) && !is_pending(SIGTRAP));
	marked_work(WORK_US);
	return say_ok();
}
