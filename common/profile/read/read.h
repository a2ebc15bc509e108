// Reads a profile, whatever made it: ringside's own file, any tool's pprof, or folded stacks, each
// plain or in gzip or zstd. The content decides, not the name. No input is trusted.
#pragma once

#include "common/base/error.h"
#include "common/profile/store.h"

// What is refused. docs/format.md states these for users.
#define READ_MAX_BYTES ((size_t)256 << 20)  // Of a file, and of what it or one frame expands to.
#define READ_MAX_MEMORY ((size_t)256 << 20) // For one file's tables and timeline.
#define READ_MAX_STRING ((size_t)1 << 20)   // Bytes in one name.
#define READ_MAX_DEPTH 65536                // Locations in one stack.
#define READ_MAX_INLINED 1024               // Frames in one location.
#define READ_MAX_FRAMES ((size_t)16 << 20)  // In the tree of all stacks, inlined ones included.

// Unix nanoseconds. `from` is inside the range and `to` is not.
struct time_range {
	int64_t from, to;
};

#define ALL_TIME ((struct time_range){ INT64_MIN, INT64_MAX })

struct read_options {
	bool keep_timeline;
	const struct time_range *range; // NULL for everything.
};

struct read_result {
	struct profile *profile; // NULL after a failure, and when it lies wholly outside the range.
	struct error warning;    // Empty, or what the reader of a report should know.
};

// Errors and warnings do not name the file: they are written to follow "NAME: ".
int profile_read(struct bytes file, const struct read_options *options, struct read_result *ret,
		 struct error *error);

// Only when the recording ran, which is much quicker. `from` is zero when the file does not say.
int profile_read_span(struct bytes file, struct time_range *ret, struct error *error);

// Reads the descriptor to its end, or refuses once it is past READ_MAX_BYTES.
int profile_load_bytes(int descriptor, struct bytes *ret, struct error *error);
