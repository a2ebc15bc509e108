// busy MILLISECONDS THREADS
// Each thread uses that much CPU time under a deep stack.
#include <pthread.h>

#include "tests/bench/deep.h"

FRAME static void work(int64_t duration)
{
	burn(duration);
}

static void *run(void *duration)
{
	call_deep(DEEP_FRAMES, work, *(int64_t *)duration);
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	int64_t duration = atoi(argv[1]) * MILLISECOND;
	int count = atoi(argv[2]);
	pthread_t threads[count];

	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, run, &duration));
	for (int i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	return 0;
}
