/* Keeps 2000 threads alive at once under the common limit of 1024 descriptors.
 * All must start, a file must still open, and the last thread does the work. */
#include "tests/programs/awkward/awkward.h"

#include <sys/resource.h>

enum {
	COUNT = 2000
};
static pthread_barrier_t gate;

static void *member(void *last)
{
	void *volatile block = malloc(100);
	pthread_barrier_wait(&gate);
	if (last) {
		if (open("/dev/null", O_RDONLY) < 0)
			err(1, "open");
		/* A collector needs about as long for these threads as we did, on any CPU. */
		marked_work(WORK_US + 2 * clock());
	}
	pthread_barrier_wait(&gate);
	free(block);
	return NULL;
}

int main(void)
{
	static pthread_t threads[COUNT];
	pthread_attr_t attr;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1024, 1024 });
	pthread_barrier_init(&gate, NULL, COUNT);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 128 << 10);
	for (int i = 0; i < COUNT; i++)
		if (pthread_create(&threads[i], &attr, member, i == COUNT - 1 ? &gate : NULL))
			errx(1, "thread %d did not start", i);
	for (int i = 0; i < COUNT; i++)
		pthread_join(threads[i], NULL);
	puts("ok");
}
