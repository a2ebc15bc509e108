// Arrays of structs that begin with a 64-bit start address, sorted by it.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static inline int sorted_compare(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static inline size_t sorted_rank_of(const void *items, size_t count, size_t item_size,
				    uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * item_size) <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

// Stable. It is a radix sort, since qsort() takes several times as long over a symbol table.
void sorted_sort_items(void *items, size_t count, size_t item_size);

#define sorted_sort(vec) sorted_sort_items((vec)->items, (vec)->count, sizeof((vec)->items[0]))

// How many items start at or before `address`.
#define sorted_rank(vec, address)                                                                  \
	sorted_rank_of((vec)->items, (vec)->count, sizeof((vec)->items[0]), address)
