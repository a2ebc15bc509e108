// A profile's frames as a report sees them: inlined calls are frames like any other, and all frames
// of one function, or of one source line, share a key.
#pragma once

#include "common/profile/profile.h"

struct frame_key {
	uint32_t name; // In `names`.
	uint32_t file,
		line; // The file is a string of the profile. By function, the line is its start.
	uint32_t location; // The first one that has such a frame.
	bool in_several_binaries;
};

struct frames {
	const struct profile *profile;
	VEC(struct frame_key) keys;
	struct profile *names; // Only its strings are used: some names are not in the profile.

	// The keys of location n, innermost first, run from first[n] to first[n + 1] in `sequence`.
	// Location 0 is the frame "[unknown]", which stands for a sample with no stack.
	uint32_t *first;
	VEC(uint32_t) sequence;
};

// Functions are told apart by name alone, as in pprof and in folded stacks.
void frames_by_function(struct frames *frames, const struct profile *profile);
void frames_by_line(struct frames *frames, const struct profile *profile);
void frames_free(struct frames *frames);

static inline const char *frames_name(const struct frames *frames, uint32_t key)
{
	return profile_text(frames->names, frames->keys.items[key].name);
}

// The file name of the key's binary; empty when it has none, or several.
const char *frames_binary(const struct frames *frames, uint32_t key);

// For each stack, the sum of the samples that have exactly that stack. From malloc.
int64_t *stack_values(const struct profile *profile, uint32_t type);

// The sum of all samples.
int64_t type_total(const struct profile *profile, uint32_t type);

struct cost {
	uint32_t key;
	int64_t self;  // Of the samples in which the key is the innermost frame.
	int64_t total; // Of those that have it anywhere. Recursion counts once.
};

// One for each key, in their order. From malloc.
struct cost *frames_costs(const struct frames *frames, uint32_t type);
