// No thread of many runs for a second. Then one goes from one wait to another, too briefly for a
// sample, and times both.
#include "tests/programs/idle.h"

#define CROWD 300

FRAME static void first_wait(void)
{
	usleep(1200000);
}

FRAME static void second_wait(void)
{
	usleep(700000);
}

static void *move_once(void *unused)
{
	MEASURE(CLOCK_MONOTONIC, "first_wait", first_wait());
	MEASURE(CLOCK_MONOTONIC, "second_wait", second_wait());
	return unused;
}

int main(void)
{
	pthread_t mover;

	start_idle_threads(CROWD);
	CHECK(!pthread_create(&mover, NULL, move_once, NULL));
	CHECK(!pthread_join(mover, NULL));
}
