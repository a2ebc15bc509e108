#include "collector/binary/sorted.h"

#include "common/base/memory.h"

#include <stdbool.h>
#include <string.h>

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS
};

static uint64_t start_of(const char *item)
{
	return *(const uint64_t *)item;
}

static void sort_by_digit(char *to, const char *from, size_t count, size_t size, unsigned shift)
{
	size_t places[DIGITS] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[(start_of(from + i * size) >> shift) % DIGITS] += size;
	for (size_t digit = 0, sum = 0; digit < DIGITS; digit++) {
		sum += places[digit];
		places[digit] = sum;
	}
	for (size_t i = count; i--;) {
		const char *item = from + i * size;

		memcpy(to + (places[(start_of(item) >> shift) % DIGITS] -= size), item, size);
	}
}

void sorted_sort_items(void *items, size_t count, size_t item_size)
{
	uint64_t differing = 0;
	bool is_sorted = true;
	char *from = items;

	for (size_t i = 1; i < count; i++) {
		uint64_t before = start_of(from + (i - 1) * item_size);

		differing |= before ^ start_of(from + i * item_size);
		is_sorted &= before <= start_of(from + i * item_size);
	}
	if (is_sorted)
		return;
	char *spare = xreallocarray(NULL, count, item_size), *to = spare;

	for (unsigned shift = __builtin_ctzll(differing); shift < 64 && differing >> shift;
	     shift += DIGIT_BITS) {
		char *sorted = to;

		sort_by_digit(to, from, count, item_size, shift);
		to = from;
		from = sorted;
	}
	if (from == spare)
		memcpy(items, spare, count * item_size);
	free(spare);
}
