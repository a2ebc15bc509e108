#pragma once

#include <pthread.h>

#include "tests/programs/measure.h"

FRAME static void *stay_idle(void *started)
{
	pthread_barrier_wait(started);
	pause();
	CHECK(!"an idle thread was woken");
	return NULL;
}

// Returns once they have all started. They sleep until the process ends.
static inline void start_idle_threads(int count)
{
	static pthread_barrier_t started;
	pthread_attr_t small;
	pthread_t thread;

	pthread_barrier_init(&started, NULL, count + 1);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&thread, &small, stay_idle, &started));
	pthread_barrier_wait(&started);
}
