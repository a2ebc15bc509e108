// When each sample was taken. Events with the same labels and types form a track, which is usually
// one thread in one state. Its times and weights are regular, so an event packs into a few bytes.
#pragma once

#include "common/base/table.h"
#include "common/base/vec.h"

#include <stdbool.h>

struct event {
	int64_t time; // Unix microseconds.
	int64_t weight;
	uint32_t sample;
};

struct track {
	uint32_t labels, types;
	struct event last;
	VEC(uint8_t) packed;
};

struct timeline {
	VEC(struct track) tracks;
	struct table index;

	// Of all tracks.
	size_t packed_capacity, event_count;
	uint32_t types;
};

// The pointer is good until the next call.
struct track *timeline_track(struct timeline *timeline, uint32_t labels, uint32_t types);
void timeline_add(struct timeline *timeline, struct track *track, const struct event *event);
void timeline_free(struct timeline *timeline);

// A place in a track. All zeros is its start, and it stays good while the track grows.
struct track_cursor {
	size_t offset;
	struct event event;
};

// Moves `cursor->event` to the next event, in the order they were added. False after the last.
bool track_next(const struct track *track, struct track_cursor *cursor);
