// The decoder's state, shared by the files that each handle some of the message's fields.
#pragma once

#include "common/profile/pprof.pb-c.h"
#include "common/profile/read/reading.h"

// From the file's ids to the profile's indexes. Most writers number from 1 upwards.
struct id_map {
	VEC(uint32_t) in_order;
	struct table others;
};

// Where a stack ends, when it comes to a location that has a dropped frame.
enum cut {
	CUT_NOWHERE,
	CUT_BEFORE,
	CUT_AFTER, // The frame is inlined, and its callers in the location stay.
};

struct decoder {
	struct reading *reading;
	struct profile *profile;
	int status; // The first failure. It stops the decoder once the current field is done.

	// The profile's index for each of the file's.
	VEC(uint32_t) strings;
	VEC(uint32_t) samples;
	struct id_map mappings, functions, locations;

	uint64_t version;
	bool finished;
	int64_t start, duration;
	int64_t first_event, last_event;     // Zero until there is one.
	uint64_t untimed[PROFILE_MAX_TYPES]; // The samples' values less the events' weights.

	uint32_t level_types;
	uint32_t default_type; // A string.

	uint32_t drop_frames, keep_frames; // Strings.
	struct pruning *pruning;
	struct table cuts; // An enum cut, by the file's id of a location that has a dropped frame.

	struct table
		known_stacks; // By a hash of a sample's packed location ids; see decode_usual.c.
	struct bytes
		last_label_bytes; // In the part that is being read, and the set that they gave.
	uint32_t last_labels;
	const uint8_t *foreseen,
		*part_end; // The stacks up to the first are on their way to the cache.

	// Scratch.
	VEC(uint64_t) ids;
	VEC(struct profile_line) lines;
	VEC(struct profile_label) labels;
	uint8_t *arena;
	size_t arena_size, arena_used;
};

// One field of the profile. Which member holds it follows from the schema.
struct field {
	uint64_t number;
	struct bytes bytes;
	const void *message;
};

// Fails the decoder with "it is damaged: ...". The lookups below do so too, and then return 0.
void decoder_damaged(struct decoder *decoder, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

uint32_t decoder_string(struct decoder *decoder, uint64_t index);
uint32_t decoder_labels(struct decoder *decoder, Pprof__Label *const *labels, size_t count);

static inline uint32_t id_map_get(const struct id_map *map, uint64_t id)
{
	if (id - 1 < map->in_order.count)
		return map->in_order.items[id - 1];
	return (uint32_t)table_get(&map->others, id);
}

typedef void field_handler(struct decoder *decoder, const struct field *field);
