#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

// Nanoseconds, or -1 when the clock does not exist (the CPU clock of a process that is gone).
static inline int64_t clock_read(clockid_t clock)
{
	struct timespec time;

	return clock_gettime(clock, &time) ? -1 : time.tv_sec * SECOND + time.tv_nsec;
}

// The clock of every record in every ring.
static inline int64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}
