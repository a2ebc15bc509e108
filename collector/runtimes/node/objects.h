// The objects on V8's heap. They are read some milliseconds after a sample, while the program runs
// and its garbage collector moves them, so any of them may be something else by now.
#pragma once

#include "collector/binary/named_code.h"
#include "collector/runtimes/host/memory_cache.h"
#include "collector/runtimes/node/layout.h"
#include "common/arch/wire/cpu.h"

#define NO_TYPE UINT32_MAX

struct v8 {
	struct memory_cache memory;
	struct layout layout;
	struct {
		int64_t time;
		bool is_blocked; // Its thread was not running a moment ago, and `time` is that
				 // moment.
	} sample;                // The one that is being named.
	struct {
		struct table by_address;
		uint64_t phases;       // So far.
		int64_t ended_at;      // Of the last that did.
	} heaps;                       // See heaps.h.
	int64_t collection_sampled_at; // A sample last fell in a full collection.
	int64_t missed_at;             // A full collection last kept a frame from being named.
};

static inline uint32_t v8_constant(const struct v8 *v8, enum constant constant)
{
	return (uint32_t)v8->layout.values[constant];
}

// A value is an object's address plus one, or a small integer in the upper half of a word.
static inline bool is_object(uint64_t value)
{
	return (value & 7) == 1 && value >> ADDRESS_BITS == 0 && value >> 16;
}

static inline bool is_integer(uint64_t value)
{
	return (uint32_t)value == 0;
}

static inline int32_t integer_of(uint64_t value)
{
	return (int32_t)(value >> 32);
}

// These give zero for what is no object, or cannot be read.
uint64_t object_number(struct v8 *v8, uint64_t object, uint64_t offset, size_t size);
uint64_t object_word(struct v8 *v8, uint64_t object, uint64_t offset);
uint64_t object_field(struct v8 *v8, uint64_t object, enum constant offset);
uint64_t array_item(struct v8 *v8, uint64_t array, uint32_t index);

// Whether the field holds `value` at this moment, which what has been cached does not show.
bool object_still_holds(struct v8 *v8, uint64_t object, uint64_t offset, uint64_t value);

uint32_t map_type(struct v8 *v8, uint64_t map); // Of the objects that start with it, or NO_TYPE.

// The object if it has that type, and otherwise zero.
uint64_t object_as(struct v8 *v8, uint64_t object, enum constant type);

// A byte array's bytes, from malloc, or NULL.
uint8_t *byte_array_copy(struct v8 *v8, uint64_t array, size_t *size);

bool is_string(struct v8 *v8, uint64_t value);
bool is_interned_string(struct v8 *v8, uint64_t value); // As constants in the source are.
uint32_t string_length(struct v8 *v8, uint64_t string);
bool string_units(struct v8 *v8, uint64_t string, uint32_t first, uint32_t count, uint16_t *units);

// In UTF-8, and cut to fit. Upon failure the text is empty.
bool string_text(struct v8 *v8, uint64_t string, char text[static NAMED_TEXT_MAX]);
