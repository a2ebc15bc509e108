/* Begins a wait before the injection, and is sent SIGURG, which it leaves alone, after it. Only
 * input or SIGUSR1 may end the wait. The argument picks the wait. */
#include "attached.h"

#include <poll.h>
#include <sys/epoll.h>

static bool wait_in(const char *call)
{
	struct epoll_event event = { .events = EPOLLIN };
	int events = epoll_create1(0);
	fd_set set;

	if (!strcmp(call, "poll"))
		return poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, -1) == 1;
	if (!strcmp(call, "select")) {
		FD_ZERO(&set);
		FD_SET(STDIN_FILENO, &set);
		return select(1, &set, NULL, NULL, NULL) == 1;
	}
	if (!strcmp(call, "sigwaitinfo"))
		return sigwaitinfo((sigset_t[]){ only(SIGUSR1) }, NULL) == SIGUSR1;
	CHECK(!epoll_ctl(events, EPOLL_CTL_ADD, STDIN_FILENO, &event));
	return epoll_wait(events, &event, 1, -1) == 1;
}

int main(int count, char **arguments)
{
	change_mask(SIG_BLOCK, SIGUSR1);
	say_ready();
	CHECK(count == 2 && wait_in(arguments[1]));
	return say_ok();
}
