/* Stops and continues a busy child. It must be told of each change, and of no other. */
#include "tests/programs/awkward/awkward.h"

int main(void)
{
	int status;
	pid_t child = fork();
	if (child == 0)
		for (;;)
			spin(1000);
	for (int round = 0; round < 50; round++) {
		marked_work(WORK_US / 50);
		CHECK(kill(child, SIGSTOP) == 0 && waitpid(child, &status, WUNTRACED) == child);
		CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
		CHECK(kill(child, SIGCONT) == 0 && waitpid(child, &status, WCONTINUED) == child);
		CHECK(WIFCONTINUED(status));
	}
	CHECK(kill(child, SIGKILL) == 0 && wait_status(child) == SIGKILL);
	return say_ok();
}
