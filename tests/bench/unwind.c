// Prints the nanoseconds that a frame costs: ours when its rule is cached and when it is not, and
// glibc's backtrace() on the same stack.
#include "common/base/clock.h"
#include "tests/unit/binaries.h"

#include <execinfo.h>
#include <ucontext.h>

enum {
	MAX_FRAMES = 128,
	ROUNDS = 20000,
	COLD_ROUNDS = 50
};

static struct raw_stack stack;

static double time_ours(struct address_space *space, int rounds)
{
	struct frame frames[MAX_FRAMES];
	int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	size_t count;

	for (int i = 0; i < rounds; i++)
		REQUIRE(unwind(space, &stack, frames, MAX_FRAMES, &count) == UNWIND_ROOT);
	return (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / rounds / (double)count;
}

static double time_glibc(int rounds)
{
	void *addresses[MAX_FRAMES];
	int count = backtrace(addresses, MAX_FRAMES);
	int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

	for (int i = 0; i < rounds; i++)
		backtrace(addresses, MAX_FRAMES);
	return (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / rounds / count;
}

__attribute__((noinline)) static void report(void)
{
	struct address_space *space = NULL;
	double cold = 0;

	for (int i = 0; i < COLD_ROUNDS; i++) {
		address_space_destroy(space);
		space = address_space_create();
		map_process(space, getpid());
		cold += time_ours(space, 1) / COLD_ROUNDS;
	}
	printf("%f %f %f\n", time_ours(space, ROUNDS), cold, time_glibc(ROUNDS / 20));
}

static void measure(void)
{
	static uint8_t copy[64 << 10];
	ucontext_t context;

	getcontext(&context);
	take_registers(&stack, &context);
	stack.parts[0] = copy_stack(getpid(), stack.registers[REGISTER_SP], copy, sizeof(copy));
	report();
}

// Forty different functions, so that each frame has a rule of its own.
#define ONE(name, next)                                                                            \
	__attribute__((noinline)) static void name(void)                                           \
	{                                                                                          \
		volatile char room[64] = { 0 };                                                    \
		next();                                                                            \
		room[0] = room[__COUNTER__];                                                       \
	}
#define FOUR(name, next)                                                                           \
	ONE(name##a, next) ONE(name##b, name##a) ONE(name##c, name##b) ONE(name, name##c)
#define TWENTY(name, next)                                                                         \
	FOUR(name##0, next)                                                                        \
	FOUR(name##1, name##0) FOUR(name##2, name##1) FOUR(name##3, name##2) FOUR(name, name##3)

TWENTY(inner, measure)
TWENTY(outer, inner)

int main(void)
{
	outer();
	return 0;
}
