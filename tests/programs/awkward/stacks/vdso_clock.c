/* Spends nearly all its time reading the clock in the vDSO, which has no file on disk.
 * The clock must never fail or go backwards. */
#define OWN_MARKED_WORK
#include "tests/programs/awkward/awkward.h"

MARKED void marked_work(void)
{
	long long last = 0;
	for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;) {
		void *volatile block = malloc(65536);
		for (int i = 0; i < 10000; i++) {
			struct timespec time;
			if (clock_gettime(CLOCK_MONOTONIC, &time))
				err(1, "clock_gettime");
			long long now = time.tv_sec * 1000000000LL + time.tv_nsec;
			if (now < last)
				errx(1, "the clock went backwards");
			last = now;
		}
		free(block);
	}
}

int main(void)
{
	marked_work();
	puts("ok");
}
