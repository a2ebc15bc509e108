// One file on its way into a new profile, and the limits that it must keep.
#pragma once

#include "common/base/error.h"
#include "common/profile/read/options.h"
#include "common/profile/store.h"

struct reading;

// A format that needs more than this folder has, such as an unwinder.
struct extra_format {
	bool (*recognises)(struct bytes file);
	int (*read)(const struct extra_format *format, struct reading *reading, struct bytes file);
};

struct reading {
	struct profile *profile;
	struct error *error, *warning;
	size_t memory_limit;
	size_t most_expanded; // If not zero, it takes the place of the limits on that.
	const struct read_options *options; // NULL with `span_only`.
	const struct extra_format *extra;   // May be NULL.

	bool span_only, keep_timeline;
	bool by_time; // Values come from the timeline's events inside `range`.
	struct time_range range;

	bool unfinished; // A journal, whose stated end may be behind its last sample.
	size_t frames;   // In the tree of all stacks, inlined ones included.
};

// The most memory that any profile may take, and that the one in `file` may.
size_t reading_most_memory(void);
size_t reading_memory_limit(struct bytes file);

void reading_warn(struct reading *reading, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

// Fails once the profile, with the caller's own `scratch` bytes, has passed a limit.
int reading_check_size(struct reading *reading, size_t scratch);
int reading_check_depth(struct reading *reading, size_t depth);
int reading_check_string(struct reading *reading, size_t size);

static inline uint32_t reading_stack(struct reading *reading, uint32_t caller, uint32_t location)
{
	struct profile *profile = reading->profile;
	size_t known = profile->stacks.count;
	uint32_t stack = profile_stack(profile, caller, location);

	if (stack == known)
		reading->frames += profile_frame_count(&profile->locations.items[location]);
	return stack;
}
