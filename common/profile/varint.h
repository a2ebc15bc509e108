// Protobuf's variable-length integers, which the timeline uses both in memory and in the file.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VARINT_MAX_SIZE ((size_t)10)

// Returns the position after the number.
static inline uint8_t *varint_put(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to++ = (uint8_t)value;
	return to;
}

// Steps `*at` over the number. False when it is too long or runs into `end`.
static inline bool varint_get(const uint8_t **at, const uint8_t *end, uint64_t *ret)
{
	*ret = 0;
	for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
		uint8_t byte = *(*at)++;

		*ret |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

// `value - base` in zigzag form, where a small change either way is a small number. It wraps, so
// delta_apply() gets any value back.
static inline uint64_t delta_between(int64_t base, int64_t value)
{
	uint64_t change = (uint64_t)value - (uint64_t)base;

	return change << 1 ^ -(change >> 63);
}

static inline int64_t delta_apply(int64_t base, uint64_t delta)
{
	return (int64_t)((uint64_t)base + (delta >> 1 ^ -(delta & 1)));
}
