// When the cost of a merged profile's samples arose, added up by interval as each file is read.
// A sample goes to the interval whose --from and --to would select it. Unless their length is
// given, intervals grow with the input's span, so memory does not grow with the number of files.
#pragma once

#include "common/base/error.h"
#include "common/profile/read/read.h"

#define NO_INTERVAL UINT32_MAX

// A part of one sample's value.
struct portion {
	uint32_t sample;
	uint32_t interval; // NO_INTERVAL if no single one is known to hold it.
	int64_t value;
};

typedef VEC(struct portion) portions;

// The intervals from the input's start to its end.
struct time_axis {
	int64_t start, length; // Of the first, in Unix nanoseconds.
	uint32_t count;
	bool *is_recorded;       // For each: some file covers a part of it. From malloc.
	struct time_range range; // What was selected, which may cut the first and the last.
	int64_t zero;            // The start of the recording, or 0 if they go by the clock.
	double sample_weight;    // What a sample stands for, on average.
};

struct intervals;

// `length` may be 0, and so may `zero`: see above.
struct intervals *intervals_create(int64_t length, int64_t zero, struct time_range range);
void intervals_destroy(struct intervals *intervals); // Accepts NULL.
void intervals_clear(struct intervals *intervals);

// `file` has just been merged into `merged`; `copies` are as in merge_options.
// `wanted` is the sample type that was asked for, or NULL for the default one.
void intervals_add(struct intervals *intervals, const struct profile *file, struct profile *merged,
		   const uint32_t *copies, const char *wanted);

// For one type of `merged`. Fails if that has samples, but none can be placed. The caller frees the
// results, also then.
int intervals_finish(const struct intervals *intervals, const struct profile *merged, uint32_t type,
		     struct time_axis *axis, portions *ret, struct error *error);

// What selects the intervals from `first` to `last`.
struct time_range time_axis_range(const struct time_axis *axis, uint32_t first, uint32_t last);
