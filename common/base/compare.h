// For the comparison functions of qsort().
#pragma once

#include <stdint.h>

// -1, 0 or 1, for numbers of any type.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int compare_uint64(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline int compare_uint32(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}
