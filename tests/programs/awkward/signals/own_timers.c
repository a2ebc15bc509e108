/* Profiles itself with the interval timers and with CPU timers that send the sampling signals.
 * Its timers must start out unset, keep their settings, and tick no faster than it asked. */
#include "tests/programs/awkward/awkward.h"

#include <sys/time.h>

enum {
	PERIOD_US = 20000
};

static void check_ticks(int sig)
{
	CHECK(deliveries[sig] >= 2 && deliveries[sig] <= 2 + clock() / PERIOD_US * 2);
}

static void start_cpu_timer(int sig)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = sig };
	struct timespec period = { 0, PERIOD_US * 1000L };
	timer_t timer;
	handle(sig, count_delivery, SA_RESTART);
	CHECK(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0);
	CHECK(timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL) == 0);
}

static void start_interval_timer(int which, int sig)
{
	struct itimerval before, period = { { 0, PERIOD_US }, { 0, PERIOD_US } };
	handle(sig, count_delivery, SA_RESTART);
	CHECK(setitimer(which, &period, &before) == 0);
	CHECK(!timerisset(&before.it_value) && !timerisset(&before.it_interval));
}

int main(void)
{
	struct itimerval now;
	start_interval_timer(ITIMER_PROF, SIGPROF);
	start_interval_timer(ITIMER_VIRTUAL, SIGVTALRM);
	start_interval_timer(ITIMER_REAL, SIGALRM);
	start_cpu_timer(SIGURG);
	start_cpu_timer(SIGTRAP);
	marked_work(WORK_US);
	/* The kernel charges these two by the tick, which a busy machine can make it miss. */
	while (deliveries[SIGVTALRM] < 2 || deliveries[SIGPROF] < 2)
		burn(BRIEFLY_US);
	EACH_SAMPLING_SIGNAL(sig)
		check_ticks(sig);
	CHECK(deliveries[SIGALRM] >= 2);
	CHECK(getitimer(ITIMER_PROF, &now) == 0 && now.it_interval.tv_usec == PERIOD_US);
	return say_ok();
}
