/* Traces its own children, as debuggers and leak checkers do: one that asks for it and then runs
 * a new program, and one that only asks. They must stop for their own reasons only. */
#include "tests/programs/awkward/awkward.h"

#include <sys/ptrace.h>

static void expect_stop(pid_t child, int sig)
{
	int status = -1;
	CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) == sig);
	CHECK(ptrace(PTRACE_CONT, child, NULL, NULL) == 0);
}

int main(int argc, char **argv UNUSED)
{
	if (argc > 1) {
		burn(3 * BRIEFLY_US);
		return raise(SIGUSR1);
	}
	pid_t child = fork();
	if (child == 0) {
		CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
		burn(3 * BRIEFLY_US);
		raise(SIGSTOP);
		exec_self("traced");
	}
	expect_stop(child, SIGSTOP);
	expect_stop(child, SIGTRAP);
	expect_stop(child, SIGUSR1);
	CHECK(wait_status(child) == 0);
	marked_work(WORK_US);
	return say_ok();
}
