// pairs THREADS STEPS [forwarded]
// Prints what a malloc and free pair costs on so many threads, and what a call to ringside.h does,
// in picoseconds of CPU time. Each is the best of several rounds that hold many heap samples.
#include "agent/ringside.h"
#include "tests/programs/measure.h"

#include <pthread.h>
#include <stdbool.h>

#define ROUNDS 15
#define THREADS_MAX 1024

static long steps;
static bool is_forwarded;

static void allocate(void)
{
	for (long i = 0; i < steps; i++) {
		void *block = malloc(48);

		KEEP(block);
		free(block);
	}
}

// The least that any hook can do: the PLT's jump leads to it, and it jumps on to the allocator.
static void *(*volatile real_malloc)(size_t) = malloc;
static void (*volatile real_free)(void *) = free;

static void *hook_malloc(size_t size)
{
	return real_malloc(size);
}

static void hook_free(void *block)
{
	real_free(block);
}

static void *(*volatile bound_malloc)(size_t) = hook_malloc;
static void (*volatile bound_free)(void *) = hook_free;

__attribute__((noinline)) static void *plt_malloc(size_t size)
{
	return bound_malloc(size);
}

__attribute__((noinline)) static void plt_free(void *block)
{
	bound_free(block);
}

static void allocate_forwarded(void)
{
	for (long i = 0; i < steps; i++) {
		void *block = plt_malloc(48);

		KEEP(block);
		plt_free(block);
	}
}

static void call_header(void)
{
	for (long i = 0; i < steps; i++)
		ringside_label_set("key", "value");
}

static int64_t best_of(void (*loop)(void))
{
	int64_t best = INT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		int64_t start = cpu_time();

		loop();
		int64_t each = (cpu_time() - start) * 1000 / steps;

		best = each < best ? each : best;
	}
	return best;
}

static void *run(void *cost)
{
	*(int64_t *)cost = best_of(is_forwarded ? allocate_forwarded : allocate);
	return NULL;
}

int main(int count, char **arguments)
{
	static pthread_t threads[THREADS_MAX];
	static int64_t costs[THREADS_MAX];
	int64_t sum = 0;

	CHECK(count >= 3);
	is_forwarded = count > 3;
	long thread_count = strtol(arguments[1], NULL, 10);

	steps = strtol(arguments[2], NULL, 10);
	CHECK(thread_count <= THREADS_MAX && steps > 0);
	if (thread_count <= 0) {
		report("cost", best_of(call_header));
		return 0;
	}
	for (long i = 0; i < thread_count; i++)
		CHECK(!pthread_create(&threads[i], NULL, run, &costs[i]));
	for (long i = 0; i < thread_count; i++) {
		CHECK(!pthread_join(threads[i], NULL));
		sum += costs[i];
	}
	report("cost", sum / thread_count);
}
