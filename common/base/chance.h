#pragma once

#include "common/base/clock.h"

#include <sys/random.h>

// For names and delays, not for secrets. arc4random() would need glibc 2.36.
static inline uint32_t chance(void)
{
	uint32_t number;

	if (getrandom(&number, sizeof(number), GRND_NONBLOCK) != sizeof(number))
		number = (uint32_t)clock_now();
	return number;
}
