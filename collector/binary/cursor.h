// Reads little-endian numbers from untrusted bytes. Past the end it gives zeros and remembers, so
// a parser checks once.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .end = (const uint8_t *)bytes + size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
	cursor->failed |= size > cursor_left(cursor);
	cursor->at = cursor->failed ? cursor->end : cursor->at + size;
	return !cursor->failed;
}

// Steps over the bytes, and returns a cursor for them alone.
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	return cursor_over(start, cursor_skip(cursor, size) ? size : 0);
}

// `size` is from 1 to 8.
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	if (cursor_skip(cursor, size))
		memcpy(&value, cursor->at - size, size);
	return value;
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
	size_t spare = 64 - 8 * size;

	return (int64_t)(cursor_unsigned(cursor, size) << spare) >> spare;
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_unsigned(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && byte & 0x40 ? value | ~UINT64_C(0x7f) << shift : value;
	}
	cursor->failed = true;
	return 0;
}

static inline const char *cursor_string(struct cursor *cursor)
{
	const char *text = (const char *)cursor->at;

	return cursor_skip(cursor, strnlen(text, cursor_left(cursor)) + 1) ? text : "";
}
