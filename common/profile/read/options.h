// What to read of a profile, and what is refused.
#pragma once

#include "common/base/clock.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What is refused, beside what allowance.h says. docs/format.md states these for users.
#define READ_MAX_BYTES ((size_t)256 << 20) // Of what is expanded in one piece.
#define READ_MAX_DEPTH 65536               // Locations in one stack.
#define READ_MAX_INLINED 1024              // Frames in one location.

// Unix nanoseconds. `from` is inside the range and `to` is not.
struct time_range {
	int64_t from, to;
};

// A sample that stands for more time than this is split at the edges of a range.
#define LONGEST_WHOLE_SAMPLE (100 * MILLISECOND)

#define ALL_TIME ((struct time_range){ INT64_MIN, INT64_MAX })

struct read_options {
	bool keep_timeline;
	const struct time_range *range;   // NULL for everything.
	const struct extra_format *extra; // May be NULL. See reading.h.
	size_t most_memory;               // If not zero, it lowers the limits on memory to this.

	// The samples of ringside's own file may be added up by stack. Its labels are still listed.
	bool sums_labels;

	// May be NULL. A label for whose key this is false is read without its text, so that a
	// million trace ids do not make a million samples.
	bool (*needs_label)(const void *context, const char *key);
	const void *context;
};
