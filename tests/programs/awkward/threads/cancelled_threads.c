/* Cancels threads while they wait, while they compute, and before they have started. Each must
 * run its clean-up and end as cancelled, and a thread with no cancellation point must not. */
#include "tests/programs/awkward/awkward.h"

#include <stdatomic.h>

static atomic_int cleaned;

static void clean_up(void *unused UNUSED)
{
	cleaned++;
}

static void *wait_or_compute(void *compute)
{
	pthread_cleanup_push(clean_up, NULL);
	if (compute)
		pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;;)
		compute ? spin(1000) : (void)pause();
	pthread_cleanup_pop(0);
	return NULL;
}

int main(void)
{
	enum {
		COUNT = 200
	};
	alarm(60);
	for (int i = 0; i < COUNT; i++) {
		pthread_t thread = start_thread(wait_or_compute, i % 2 ? "" : NULL);
		if (i % 8 > 1)
			usleep(i * 3);
		CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
	}
	CHECK(cleaned == COUNT);
	pthread_t thread = start_thread(work_in_thread, &cleaned);
	CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == &cleaned);
	return say_ok();
}
