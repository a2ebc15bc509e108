/* Is sent SIGURG, which it leaves alone, late in waits whose number no code nearby shows: one of
 * syscall(), and some by instructions in a library. None may be cut short, and epoll_wait's
 * timeout must not start again. */
#include "tests/programs/awkward/awkward.h"

#include <dlfcn.h>
#include <poll.h>
#include <sys/epoll.h>

enum {
	WAIT_MS = 40,
	LONG_MS = 1000
};

static long now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static pid_t send_after(long milliseconds)
{
	pid_t parent = getpid(), child = fork();
	if (!child) {
		usleep(milliseconds * 1000);
		_exit(kill(parent, SIGURG));
	}
	return child;
}

static void through_syscall(int unused UNUSED)
{
	struct timespec timeout = { 0, WAIT_MS * 1000000L };
	pid_t sender = send_after(WAIT_MS / 2);
	CHECK(syscall(SYS_ppoll, &(struct pollfd){ .fd = -1 }, 1, &timeout, NULL, 8) == 0);
	CHECK(wait_status(sender) == 0);
}

static void through_library(int which)
{
	static const char *const names[] = { "own_poll", "looping_poll", "wrapped_poll" };
	long (*own_poll)(long) = dlsym(dlopen("$ORIGIN/libwaits.so", RTLD_NOW), names[which]);
	pid_t sender = send_after(WAIT_MS / 2);
	CHECK(own_poll(WAIT_MS) == 0 && wait_status(sender) == 0);
}

/* The kernel shows what it was asked for, so this needs no clock that a busy machine could spoil.
 */
static long timeout_of(pid_t waiter)
{
	char path[64], text[256] = "";
	long number = -1, timeout = -1;
	snprintf(path, sizeof path, "/proc/%d/syscall", waiter);
	int fd = open(path, O_RDONLY);
	if (read(fd, text, sizeof text - 1) < 0)
		err(77, "this system does not show a child's call");
	close(fd);
	sscanf(text, "%ld %*x %*x %*x %lx", &number, &timeout);
	return number == CALL_OF_EPOLL_WAIT ? (int)timeout : -1;
}

static void in_epoll(int unused UNUSED)
{
	int ends[2], fd = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };
	CHECK(pipe(ends) == 0 && epoll_ctl(fd, EPOLL_CTL_ADD, ends[0], &event) == 0);
	long start = now_ms(), left;
	pid_t waiter = fork();
	if (!waiter)
		_exit(epoll_wait(fd, &event, 1, 100 * LONG_MS) != 1);
	while (timeout_of(waiter) < 0)
		usleep(1000);
	usleep(WAIT_MS * 1000);
	char path[64], text[4096] = "";
	snprintf(path, sizeof path, "/proc/%d/status", waiter);
	CHECK(read(open(path, O_RDONLY), text, sizeof text - 1) > 0);
	bool is_woken = strtoull(strstr(text, "SigCgt:") + 7, NULL, 16) >> (SIGURG - 1) & 1;
	CHECK(kill(waiter, SIGURG) == 0);
	while (is_woken && ((left = timeout_of(waiter)) < 0 || left == 100 * LONG_MS)) {
		if (now_ms() - start > 20 * LONG_MS)
			break;
		usleep(1000);
	}
	CHECK(write(ends[1], "x", 1) == 1 && wait_status(waiter) == 0);
	CHECK(!is_woken || (left <= 100 * LONG_MS - WAIT_MS + 1 &&
			    left >= 100 * LONG_MS - (now_ms() - start) - 1));
}

int main(void)
{
	CHECK(status_of(through_syscall, 0) == 0);
	for (int which = 0; which < (samples_may_end() ? 3 : OWN_WAITS_RESUMED); which++)
		CHECK(status_of(through_library, which) == 0);
	CHECK(status_of(in_epoll, 0) == 0);
	marked_work(WORK_US);
	return say_ok();
}
