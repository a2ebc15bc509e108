/* Is sent SIGURG, which it leaves alone, in waits that need their first argument, which an
 * interruption overwrites on this CPU. Each must go on waiting for the same thing. */
#include "tests/programs/awkward/awkward.h"

#include <dlfcn.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* sigpause */

#define NOT_CANCELLABLE 2 /* What the letter "c" in fopen's mode sets. */

enum way {
	POLL,
	SELECT,
	RECEIVE,
	UNTIL,
	SIGNAL,
	SIGNAL_BY_HANDLE,
	PAUSE,
	NEW_EPOLL,
	STREAM_WITH_TIMEOUT,
	PLAIN_STREAM_WITH_TIMEOUT,
	STREAM,
	WAYS
};

static int ends[2], other[2];
static char buffer[1 << 20];

/* libc's own write must not be taken for the program's last, which was to another descriptor. */
static bool stream_is_whole(void)
{
	FILE *stream = fdopen(ends[0], "w");
	CHECK(write(other[1], buffer, 1) == 1);
	CHECK(fwrite(buffer, sizeof buffer, 1, stream) == 1 && fflush(stream) == 0);
	return read(other[0], buffer, 2) == 1;
}

static int with_timeout(int socket)
{
	CHECK(!setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 60, 0 },
			  sizeof(struct timeval)));
	return socket;
}

/* Without cancellation libc keeps no copy of the descriptor, as in all its waits from 2.41 on. */
static bool stream_has_byte(int flags)
{
	FILE *stream = fdopen(with_timeout(ends[0]), "r");
	stream->_flags2 |= flags;
	return fgetc(stream) == 'x';
}

static bool wait_undisturbed(enum way way)
{
	struct pollfd wanted = { ends[0], POLLIN, 0 };
	struct timespec end;
	struct epoll_event event = { .events = EPOLLIN };
	__typeof__(sigwaitinfo) *take_signal;
	int events = epoll_create1(0);
	fd_set set;
	switch (way) {
	case POLL:
		return poll(&wanted, 1, -1) == 1 && wanted.revents & POLLIN;
	case SELECT:
		FD_ZERO(&set);
		FD_SET(ends[0], &set);
		return select(ends[0] + 1, &set, NULL, NULL, NULL) == 1;
	case RECEIVE:
		return recv(with_timeout(ends[0]), buffer, 1, 0) == 1;
	case UNTIL:
		clock_gettime(CLOCK_MONOTONIC, &end);
		end.tv_sec++;
		return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == 0;
	case SIGNAL:
		return sigwaitinfo((sigset_t[]){ only(SIGUSR1) }, NULL) == SIGUSR1;
	case SIGNAL_BY_HANDLE:
		take_signal = dlsym(dlopen("libc.so.6", RTLD_NOW), "sigwaitinfo");
		return take_signal((sigset_t[]){ only(SIGUSR1) }, NULL) == SIGUSR1;
	case PAUSE:
		handle(SIGUSR1, count_delivery, 0);
		return sigpause(SIGUSR1) < 0 && deliveries[SIGUSR1];
	case NEW_EPOLL:
		CHECK(!epoll_ctl(events, EPOLL_CTL_ADD, ends[0], &event));
		return epoll_pwait2(events, &event, 1, NULL, NULL) == 1;
	case STREAM_WITH_TIMEOUT:
		return stream_has_byte(0);
	case PLAIN_STREAM_WITH_TIMEOUT:
		return stream_has_byte(NOT_CANCELLABLE);
	default:
		return stream_is_whole();
	}
}

static void try_case(int way)
{
	size_t total = 0;
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && pipe(other) == 0);
	change_mask(SIG_BLOCK, SIGUSR1);
	pid_t child = fork();
	if (child == 0) {
		alarm(60);
		_exit(!wait_undisturbed(way));
	}
	await_sleep(child);
	CHECK(kill(child, SIGURG) == 0);
	await_sleep(child);
	CHECK(write(ends[1], "x", 1) == 1 && kill(child, SIGUSR1) == 0 && close(ends[0]) == 0);
	for (ssize_t got; (got = read(ends[1], buffer, sizeof buffer)) > 0;)
		total += got;
	if (wait_status(child) || total != (way == STREAM ? sizeof buffer : 0))
		errx(1, "wait %d was disturbed", way);
}

int main(void)
{
	for (int way = 0; way < WAYS; way++)
		CHECK(status_of(try_case, way) == 0);
	marked_work(WORK_US);
	return say_ok();
}
