/* Alternates work with calls that a signal would cut short, and never retries.
 * It has no handlers, so none may fail with EINTR or return a short count. */
#include "tests/programs/awkward/awkward.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

static char buffer[4 << 20];

int main(void)
{
	int zero = open("/dev/zero", O_RDONLY), events = epoll_create1(0);
	if (zero < 0 || events < 0)
		err(1, "setup");
	for (int round = 0; round < 250; round++) {
		struct epoll_event event;
		marked_work(1000);
		if (nanosleep(&(struct timespec){ 0, 50000 }, NULL))
			err(1, "nanosleep");
		if (select(0, NULL, NULL, NULL, &(struct timeval){ 0, 50 }))
			err(1, "select");
		if (epoll_wait(events, &event, 1, 1))
			err(1, "epoll_wait");
		for (int i = 0; i < 200; i++)
			if (poll(NULL, 0, 0))
				err(1, "poll");
		ssize_t got = read(zero, buffer, sizeof buffer);
		if (got != sizeof buffer)
			errx(1, "short read of %zd bytes", got);
	}
	puts("ok");
}
