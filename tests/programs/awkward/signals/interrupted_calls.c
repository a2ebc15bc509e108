/* Relies on its own signals to end a read, or with SA_RESTART not to end it. */
#include "tests/programs/awkward/awkward.h"

#include <sys/time.h>

static int ends[2];

static void feed_on_third(int sig)
{
	count_delivery(sig);
	if (deliveries[sig] == 3)
		CHECK(write(ends[1], "x", 1) == 1);
}

static ssize_t read_under_fire(int sig, void (*handler)(int), int flags)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = sig };
	struct timespec period = { 0, 2000000 };
	timer_t timer;
	char byte;
	deliveries[sig] = 0;
	handle(sig, handler, flags);
	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	CHECK(timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL) == 0);
	ssize_t got = read(ends[0], &byte, 1);
	timer_delete(timer);
	return got;
}

int main(void)
{
	alarm(60);
	CHECK(pipe(ends) == 0);
	EACH_SAMPLING_SIGNAL(sig) {
		CHECK(read_under_fire(sig, count_delivery, 0) == -1 && errno == EINTR);
		CHECK(read_under_fire(sig, feed_on_third, SA_RESTART) == 1);
	}
	marked_work(WORK_US);
	return say_ok();
}
