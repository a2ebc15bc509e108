/* Starts shells with vfork, posix_spawn, system and popen. Each must give its
 * own status and output, and no other child may be left to wait for. */
#include "tests/programs/awkward/awkward.h"

#include <spawn.h>

static char *const shell[] = { "/bin/sh", "-c", "exit 7", NULL };

static void expect_seven(pid_t child, const char *how)
{
	int status = -1;
	if (child < 0 || waitpid(child, &status, 0) != child)
		err(1, "%s", how);
	if (status != 7 << 8)
		errx(1, "%s: status %#x", how, status);
}

static pid_t by_vfork(void)
{
	pid_t child = vfork();
	if (child == 0) {
		execv(shell[0], shell);
		_exit(1);
	}
	return child;
}

int main(void)
{
	for (int i = 0; i < 8; i++) {
		pid_t child;
		char text[16] = "";
		expect_seven(by_vfork(), "vfork");
		if (posix_spawn(&child, shell[0], NULL, NULL, shell, environ))
			errx(1, "no spawn");
		expect_seven(child, "posix_spawn");
		if (system("exit 7") != 7 << 8)
			errx(1, "system: wrong status");
		FILE *from = popen("echo hello", "r");
		if (!from || fread(text, 1, 15, from) != 6 || strcmp(text, "hello\n") ||
		    pclose(from))
			errx(1, "popen: wrong output or status");
	}
	if (waitpid(-1, NULL, WNOHANG) != -1 || errno != ECHILD)
		errx(1, "unknown child");
	marked_work(WORK_US);
	puts("ok");
}
