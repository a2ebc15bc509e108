/* Keeps a signal blocked except while it waits, as event loops do. Each kind of wait must end
 * for its own signal, whether sent before or during the wait, and for nothing else. */
#include "tests/programs/awkward/awkward.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

enum way {
	PSELECT,
	PPOLL,
	EPOLL_PWAIT,
	SIGSUSPEND,
	WAYS
};

static int wait_unblocked(enum way way, int milliseconds)
{
	struct timespec limit = { milliseconds / 1000, milliseconds % 1000 * 1000000L };
	struct epoll_event event;
	sigset_t none;
	sigemptyset(&none);
	switch (way) {
	case PSELECT:
		return pselect(0, NULL, NULL, NULL, &limit, &none);
	case PPOLL:
		return ppoll(NULL, 0, &limit, &none);
	case EPOLL_PWAIT:
		return epoll_pwait(epoll_create1(0), &event, 1, milliseconds, &none);
	default:
		return sigsuspend(&none);
	}
}

static void send_soon(int sig)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = sig };
	timer_t timer;
	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	CHECK(!timer_settime(timer, 0, &(struct itimerspec){ .it_value = { 0, 2000000 } }, NULL));
}

int main(void)
{
	alarm(60);
	EACH_SAMPLING_SIGNAL(sig) {
		handle(sig, count_delivery, 0);
		change_mask(SIG_BLOCK, sig);
		for (int round = 0; round < 2 * WAYS; round++) {
			enum way way = round / 2;
			burn(BRIEFLY_US / 2);
			CHECK(way == SIGSUSPEND || wait_unblocked(way, 1) == 0);
			if (round % 2) {
				send_soon(sig);
			} else {
				raise(sig);
				burn(BRIEFLY_US / 2);
			}
			CHECK(deliveries[sig] == round);
			CHECK(wait_unblocked(way, 30000) == -1 && errno == EINTR);
			CHECK(deliveries[sig] == round + 1 && is_blocked(sig));
		}
	}
	marked_work(WORK_US);
	return say_ok();
}
