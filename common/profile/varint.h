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
	const uint8_t *next = *at; // Copies, since a byte could be any of them.
	uint64_t value = 0;
	bool is_whole = false;

	if (end - next >= 2 && !(next[0] & next[1] & 0x80)) {
		if (next[0] < 0x80) {
			*ret = next[0];
			*at = next + 1;
		} else {
			*ret = (next[0] & 0x7fu) | (unsigned)next[1] << 7;
			*at = next + 2;
		}
		return true;
	}
	for (unsigned shift = 0; !is_whole && shift < 64 && next < end; shift += 7) {
		value |= (uint64_t)(*next & 0x7f) << shift;
		is_whole = *next++ < 0x80;
	}
	*at = next;
	*ret = value;
	return is_whole;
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
