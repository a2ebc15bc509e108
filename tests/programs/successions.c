// successions zombie | stopped | headless | overflow | work | exec PROGRAM
// Processes that end, stop or become another program in ways that are easy to miscount.
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/programs/measure.h"

#define WORK (200 * MILLISECOND)

FRAME static void work(void)
{
	burn(WORK);
}

static void leave_a_zombie(void)
{
	pid_t child = fork();

	if (!child) {
		work();
		_exit(0);
	}
	CHECK(!waitid(P_PID, child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));
	usleep(800000);
	CHECK(wait(NULL) == child);
}

static void stop_a_busy_child(void)
{
	pid_t child = fork();

	while (!child)
		compute(1000);
	usleep(200000);
	CHECK(!kill(child, SIGSTOP) && waitpid(child, NULL, WUNTRACED) == child);
	MEASURE(CLOCK_MONOTONIC, "stopped", usleep(400000));
	CHECK(!kill(child, SIGKILL) && wait(NULL) == child);
}

// Each new name is one report from the kernel.
static void overflow_reports(void)
{
	for (int i = 0; i < 50000; i++)
		prctl(PR_SET_NAME, "renamed");
	for (int i = 0; i < 50; i++) {
		if (!fork())
			_exit(0);
		CHECK(wait(NULL) > 0);
	}
	usleep(500000);
}

static void *outlive_main(void *unused)
{
	MEASURE(CLOCK_MONOTONIC, "outlived", usleep(1500000));
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc > 1);
	if (!strcmp(argv[1], "zombie")) {
		leave_a_zombie();
	} else if (!strcmp(argv[1], "stopped")) {
		stop_a_busy_child();
	} else if (!strcmp(argv[1], "headless")) {
		CHECK(!pthread_create(&(pthread_t){ 0 }, NULL, outlive_main, NULL));
		pthread_exit(NULL);
	} else if (!strcmp(argv[1], "overflow")) {
		overflow_reports();
	} else if (!strcmp(argv[1], "exec")) {
		wait_for_go();
		work();
		CHECK(!execl(argv[2], argv[2], "work", (char *)NULL));
	} else {
		for (int i = 0; i < 4; i++)
			work();
		report("changed_user", geteuid() != getuid());
	}
	return 0;
}
