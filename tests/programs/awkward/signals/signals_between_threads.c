/* Interrupts a busy thread with each sampling signal and waits for the answer, as a garbage
 * collector does. A signal that merged with a sample would never be answered. */
#include "tests/programs/awkward/awkward.h"

#include <semaphore.h>
#include <stdatomic.h>

static sem_t answered;
static atomic_bool stop;

static void answer(int sig UNUSED)
{
	sem_post(&answered);
}

static void *stay_busy(void *unused)
{
	marked_work(WORK_US);
	while (!stop) {
	}
	return unused;
}

int main(void)
{
	sem_init(&answered, 0, 0);
	EACH_SAMPLING_SIGNAL(sig)
		handle(sig, answer, 0);
	pthread_t busy = start_thread(stay_busy, NULL);
	for (int round = 0; round < 300; round++) {
		EACH_SAMPLING_SIGNAL(sig) {
			struct timespec limit = { time(NULL) + 10, 0 };
			CHECK(pthread_kill(busy, sig) == 0 &&
			      sem_timedwait(&answered, &limit) == 0);
		}
	}
	stop = true;
	join_thread(busy);
	CHECK(sem_trywait(&answered) == -1);
	return say_ok();
}
