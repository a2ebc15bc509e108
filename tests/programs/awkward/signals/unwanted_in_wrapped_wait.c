/* Is sent SIGURG, which it leaves alone, in a wait that a second preloaded library passes on. */
#include "tests/programs/awkward/awkward.h"

static int wait_for_signal(void)
{
	alarm(60);
	handle(SIGUSR1, count_delivery, 0);
	sigsuspend((sigset_t[]){ only(SIGUSR1) });
	return deliveries[SIGUSR1] != 1;
}

static void await_call(pid_t child, long number)
{
	char path[64], text[32] = "";

	snprintf(path, sizeof path, "/proc/%d/syscall", child);
	while (usleep(5000), strtol(text, NULL, 10) != number) {
		int fd = open(path, O_RDONLY);

		if (read(fd, text, sizeof text - 1) < 0)
			err(77, "this system does not show a child's call");
		close(fd);
	}
}

/* In a process of its own, since sending the signal is itself a use of it. */
static void send_to_child(int unused UNUSED)
{
	char *preload;

	change_mask(SIG_BLOCK, SIGUSR1);
	CHECK(asprintf(&preload, "%s:%s", getenv("LD_PRELOAD") ?: "",
		       beside_self("libwrapper.so")) > 0);
	pid_t child = fork();
	if (!child) {
		setenv("LD_PRELOAD", preload, true);
		exec_self("wait");
	}
	free(preload);
	await_call(child, SYS_rt_sigsuspend);
	if (agent_may_withdraw())
		CHECK(kill(child, SIGURG) == 0);
	await_sleep(child);
	CHECK(kill(child, SIGUSR1) == 0 && wait_status(child) == 0);
}

int main(int count, char **arguments UNUSED)
{
	if (count > 1)
		return wait_for_signal();
	CHECK(status_of(send_to_child, 0) == 0);
	marked_work(WORK_US);
	return say_ok();
}
