// Merges the profiles of one report, one at a time, keeping no more than the report needs.
#pragma once

#include "common/merge/merge.h"
#include "tools/input/grouping.h"
#include "tools/input/heaps.h"
#include "tools/input/intervals.h"

struct merging {
	struct profile *profile; // The result, or NULL before the first.
	bool is_as_read;         // It is the first one itself: a single file needs no copy.
	struct merge_options options;
	const struct grouping *grouping; // If set, all that is kept is what it needs.
	struct intervals *intervals;     // If set, gets the times that the result goes without.
	const char *type;                // For `intervals`: the one that was asked for, or NULL.
	size_t most_events, events;      // See selection.h, and how many there are so far.
	bool has_lost_timeline;

	// The first live heap is in `profile`, and the rest wait here by what `heaps` calls them.
	struct heaps heaps;
	uint64_t first_origin;
	struct table other_levels;
};

// Takes over `profile`. After a failure the result is as it was.
int merging_add(struct merging *merging, struct profile *profile, struct error *error);

// Completes `merging->profile`, which is the caller's from here on, also after a failure.
int merging_finish(struct merging *merging, struct error *error);
