// The name of a rotated file: when its period starts in UTC, how long it lasts, and an id.
//
//	20310309T140500.000Z_60001ms_3fa9c2d1.pb.zst
//	20310309T140600.000Z_open_3fa9c2d2.pb.zst	while it is being written
//
// Names sort by time, and tell a reader which files it needs before it opens any.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PERIOD_OPEN INT64_MAX

// Unix nanoseconds. A name rounds them outwards to milliseconds, so that all the file's samples
// are at or after `start` and before `end`.
struct period {
	int64_t start, end; // The end may be PERIOD_OPEN.
	uint32_t id;        // The file keeps it when it is finished.
};

struct period_name {
	char text[64];
};

struct period_name period_name(struct period period);

// False for anything that period_name() would not have written.
bool period_parse(const char *name, struct period *ret);

// Whether both name one file, perhaps before and after it was finished.
static inline bool period_is_same(struct period a, struct period b)
{
	return a.start == b.start && a.id == b.id;
}
