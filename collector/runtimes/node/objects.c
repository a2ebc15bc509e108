#include "collector/runtimes/node/objects.h"

#include "collector/runtimes/host/host.h"
#include "collector/runtimes/host/utf16.h"

#include <sys/param.h>

// These are the same in every version that layout.c knows.
#define AT_MAP_TYPE 12
#define AT_ARRAY_LENGTH 8
#define AT_ARRAY_ITEMS 16
#define AT_STRING_LENGTH 12
#define AT_STRING_FIRST 16
#define AT_STRING_SECOND 24
#define AT_RESOURCE_DATA 8

#define BYTE_ARRAY_MAX (4 << 20)
#define STRING_DEPTH_MAX 32

// The bits of a string's type.
enum {
	STRING_IN_PLACE = 0,
	STRING_JOINED = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_FORWARDED = 5,
	STRING_FORM = 7,
	STRING_IS_NARROW = 8,
	STRING_IS_UNCACHED = 16,
	STRING_IS_NOT_INTERNED = 32,
	STRING_TYPES = 128,
};

uint64_t object_number(struct v8 *v8, uint64_t object, uint64_t offset, size_t size)
{
	return is_object(object) ? memory_cache_number(&v8->memory, object - 1 + offset, size) : 0;
}

uint64_t object_word(struct v8 *v8, uint64_t object, uint64_t offset)
{
	return object_number(v8, object, offset, sizeof(uint64_t));
}

uint64_t object_field(struct v8 *v8, uint64_t object, enum constant offset)
{
	return object_word(v8, object, v8_constant(v8, offset));
}

static int32_t array_length(struct v8 *v8, uint64_t array)
{
	uint64_t length = object_word(v8, array, AT_ARRAY_LENGTH);

	return is_integer(length) ? MAX(integer_of(length), 0) : 0;
}

uint64_t array_item(struct v8 *v8, uint64_t array, uint32_t index)
{
	const uint64_t weak_bit = 2;

	if (index >= (uint32_t)array_length(v8, array))
		return 0;
	return object_word(v8, array, AT_ARRAY_ITEMS + sizeof(uint64_t) * index) & ~weak_bit;
}

static bool read_exactly(struct v8 *v8, uint64_t address, void *bytes, size_t size)
{
	return process_read_memory(v8->memory.process, address, bytes, size) == size;
}

bool object_still_holds(struct v8 *v8, uint64_t object, uint64_t offset, uint64_t value)
{
	uint64_t now;

	return read_exactly(v8, object - 1 + offset, &now, sizeof(now)) && now == value;
}

uint32_t map_type(struct v8 *v8, uint64_t map)
{
	// Every map starts with a map that starts with itself.
	uint64_t root = object_word(v8, map, 0);

	return root && object_word(v8, root, 0) == root
		       ? (uint32_t)object_number(v8, map, AT_MAP_TYPE, 2)
		       : NO_TYPE;
}

static uint32_t object_type(struct v8 *v8, uint64_t object)
{
	return map_type(v8, object_word(v8, object, 0));
}

uint64_t object_as(struct v8 *v8, uint64_t object, enum constant type)
{
	return object_type(v8, object) == v8_constant(v8, type) ? object : 0;
}

uint8_t *byte_array_copy(struct v8 *v8, uint64_t array, size_t *size)
{
	uint32_t type = object_type(v8, array);

	*size = (size_t)array_length(v8, array);
	if (!*size || *size > BYTE_ARRAY_MAX ||
	    (type != v8_constant(v8, TYPE_BYTES) && type != v8_constant(v8, TYPE_TRUSTED_BYTES)))
		return NULL;
	uint8_t *bytes = xcalloc(*size, 1);

	if (read_exactly(v8, array - 1 + AT_ARRAY_ITEMS, bytes, *size))
		return bytes;
	free(bytes);
	return NULL;
}

bool is_string(struct v8 *v8, uint64_t value)
{
	return object_type(v8, value) < STRING_TYPES;
}

bool is_interned_string(struct v8 *v8, uint64_t value)
{
	return is_string(v8, value) && !(object_type(v8, value) & STRING_IS_NOT_INTERNED);
}

uint32_t string_length(struct v8 *v8, uint64_t string)
{
	return (uint32_t)object_number(v8, string, AT_STRING_LENGTH, 4);
}

static bool read_flat(struct v8 *v8, uint32_t type, uint64_t address, uint32_t first,
		      uint32_t count, uint16_t *units)
{
	const uint8_t *narrow = (const uint8_t *)units;

	if (!(type & STRING_IS_NARROW))
		return read_exactly(v8, address + sizeof(*units) * first, units,
				    sizeof(*units) * count);
	if (!read_exactly(v8, address + first, units, count))
		return false;
	while (count--)
		units[count] = narrow[count];
	return true;
}

static bool read_units(struct v8 *v8, uint64_t string, uint32_t first, uint32_t count,
		       uint16_t *units, unsigned depth)
{
	if (!count)
		return true;
	uint32_t type = object_type(v8, string), head;
	uint64_t one = object_word(v8, string, AT_STRING_FIRST);

	if (type >= STRING_TYPES || ++depth > STRING_DEPTH_MAX ||
	    (uint64_t)first + count > string_length(v8, string))
		return false;
	if ((type & STRING_FORM) == STRING_IN_PLACE)
		return read_flat(v8, type, string - 1 + AT_STRING_FIRST, first, count, units);
	uint64_t two = object_word(v8, string, AT_STRING_SECOND);

	switch (type & STRING_FORM) {
	case STRING_EXTERNAL:
		if (type & STRING_IS_UNCACHED)
			two = memory_cache_number(&v8->memory, one + AT_RESOURCE_DATA, sizeof(two));
		return read_flat(v8, type, two, first, count, units);
	case STRING_SLICED:
		return read_units(v8, one, first + (uint32_t)integer_of(two), count, units, depth);
	case STRING_FORWARDED:
		return read_units(v8, one, first, count, units, depth);
	case STRING_JOINED:
		head = string_length(v8, one);
		if (first >= head)
			return read_units(v8, two, first - head, count, units, depth);
		head = MIN(head - first, count);
		return read_units(v8, one, first, head, units, depth) &&
		       read_units(v8, two, 0, count - head, units + head, depth);
	default:
		return false;
	}
}

bool string_units(struct v8 *v8, uint64_t string, uint32_t first, uint32_t count, uint16_t *units)
{
	return read_units(v8, string, first, count, units, 0);
}

bool string_text(struct v8 *v8, uint64_t string, char text[static NAMED_TEXT_MAX])
{
	uint16_t units[NAMED_TEXT_MAX];
	uint32_t count = MIN(string_length(v8, string), NAMED_TEXT_MAX);
	bool is_read = is_string(v8, string) && string_units(v8, string, 0, count, units);
	struct cursor cursor = cursor_over(units, is_read ? sizeof(*units) * count : 0);

	utf16_take(&cursor, text, NAMED_TEXT_MAX);
	return is_read;
}
