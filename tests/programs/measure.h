// For programs that measure themselves. Each prints its figures as lines of "NAME NANOSECONDS",
// and a test compares the profile with them.
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"

// A function that keeps its name and its frame, and one that never has a frame.
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define INLINED static inline __attribute__((always_inline))

// Makes the compiler believe that the memory is used.
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: failed: %s (%m)\n", __FILE__, __LINE__,            \
				#condition);                                                       \
			exit(99);                                                                  \
		}                                                                                  \
	} while (0)

// Runs a statement and prints how far a clock went meanwhile.
#define MEASURE(clock, name, statement)                                                            \
	do {                                                                                       \
		int64_t measure_start = clock_read(clock);                                         \
		statement;                                                                         \
		report(name, clock_read(clock) - measure_start);                                   \
	} while (0)
#define MEASURE_CPU(name, statement) MEASURE(CLOCK_THREAD_CPUTIME_ID, name, statement)

static inline void report(const char *name, int64_t figure)
{
	dprintf(STDOUT_FILENO, "%s %" PRId64 "\n", name, figure);
}

static inline int64_t cpu_time(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

// About a nanosecond a step, all in user mode.
INLINED void compute(unsigned steps)
{
	for (uint64_t value = 1; steps; steps--) {
		value = value * 6364136223846793005u + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

// Uses this much CPU time in the calling function.
INLINED void burn(int64_t duration)
{
	for (int64_t end = cpu_time() + duration; cpu_time() < end;)
		compute(duration < 10 * MILLISECOND ? 20000 : 400000);
}

// Prints "ready PID", then waits for a byte on standard input or for its end.
static inline void wait_for_go(void)
{
	char byte;

	report("ready", getpid());
	CHECK(read(STDIN_FILENO, &byte, 1) >= 0);
}
