// ping_pong SECONDS
// Two threads on one core wake each other in turn for that much CPU time. One does three times the
// other's work. They print what they used.
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "tests/programs/measure.h"

#define STEPS 10000

static sem_t pinged, ponged;

static void work(int steps)
{
	for (volatile int i = 0; i < steps; i++)
		continue;
}

static void *pong(void *unused)
{
	while (!sem_wait(&pinged)) {
		work(3 * STEPS);
		sem_post(&ponged);
	}
	return unused;
}

int main(int argc, char **argv)
{
	cpu_set_t one;
	pthread_t thread;

	CHECK(argc == 2);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one));
	CHECK(!sem_init(&pinged, 0, 0) && !sem_init(&ponged, 0, 0));
	CHECK(!pthread_create(&thread, NULL, pong, NULL));
	while ((double)clock_read(CLOCK_PROCESS_CPUTIME_ID) < strtod(argv[1], NULL) * 1e9) {
		work(STEPS);
		sem_post(&pinged);
		CHECK(!sem_wait(&ponged));
	}
	report("ping", clock_read(CLOCK_THREAD_CPUTIME_ID));
	report("total", clock_read(CLOCK_PROCESS_CPUTIME_ID));
}
