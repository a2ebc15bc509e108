// account COMMAND...
// Runs a command and prints the kernel's account of the CPU time of the whole tree.
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/programs/measure.h"

static int64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

int main(int argc, char **argv)
{
	struct rusage usage;
	int status;

	CHECK(argc > 1);
	pid_t child = fork();
	if (child == 0)
		CHECK(!execvp(argv[1], argv + 1));
	CHECK(wait4(child, &status, 0, &usage) == child && status == 0);
	report("cpu", nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime) + cpu_time());
	return 0;
}
