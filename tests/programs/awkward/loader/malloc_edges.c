/* Allocates before any constructor, in a constructor, in every round of thread-key
 * destructors and in a destructor after main. Every allocation must succeed. */
#include "tests/programs/awkward/awkward.h"

#include <limits.h>

static pthread_key_t key;
static int allocations;

static void allocate(void)
{
	void *volatile block = calloc(1, 1 << 20);
	allocations += block && (block = realloc(block, 2 << 20));
	free(block);
}

__attribute__((used, section(".preinit_array"))) static void (*earliest)(void) = allocate;
__attribute__((constructor)) static void before_main(void)
{
	allocate();
}

static void on_thread_exit(void *round)
{
	allocate();
	if ((long)round < PTHREAD_DESTRUCTOR_ITERATIONS)
		pthread_setspecific(key, (char *)round + 1);
}

static void *set_key(void *round)
{
	return pthread_setspecific(key, round) ? NULL : round;
}

__attribute__((destructor)) static void after_main(void)
{
	allocate();
	if (allocations != 3 + 50 * PTHREAD_DESTRUCTOR_ITERATIONS) {
		warnx("only %d allocations succeeded", allocations);
		_Exit(1);
	}
	puts("ok");
}

int main(void)
{
	pthread_key_create(&key, on_thread_exit);
	for (int i = 0; i < 50; i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, set_key, (void *)1))
			errx(1, "no thread");
		pthread_join(thread, NULL);
	}
	marked_work(WORK_US);
}
