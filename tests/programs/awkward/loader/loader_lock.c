/* Three threads call dl_iterate_phdr and backtrace without pause, so the loader's
 * lock is nearly always held. They must not deadlock and the answers must not vary. */
#define OWN_MARKED_WORK
#include "tests/programs/awkward/awkward.h"

#include <execinfo.h>
#include <link.h>

static int count_object(struct dl_phdr_info *info UNUSED, size_t size UNUSED, void *count)
{
	void *volatile block = malloc(256);
	free(block);
	++*(int *)count;
	return 0;
}

MARKED void *marked_work(void *arg)
{
	void *frames[32];
	int depth = backtrace(frames, 32);
	for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
		for (int i = 0; i < 100; i++) {
			int objects = 0;
			dl_iterate_phdr(count_object, &objects);
			if (objects < 2)
				errx(1, "only %d objects", objects);
			if (backtrace(frames, 32) != depth)
				errx(1, "the backtrace changed");
		}
	}
	return arg;
}

int main(void)
{
	pthread_t threads[3];
	alarm(10);
	for (int i = 0; i < 3; i++)
		if (pthread_create(&threads[i], NULL, marked_work, NULL))
			errx(1, "no thread");
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	puts("ok");
}
