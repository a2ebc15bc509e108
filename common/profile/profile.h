// A profile in memory: what the collector fills, the file stores and every report reads.
//
// Everything is interned and named by a 32-bit index into its table. Index 0 means "none": the
// empty string, no mapping, the empty stack, no labels. Tables only grow. One thread at a time.
#pragma once

#include "common/base/table.h"
#include "common/base/vec.h"
#include "common/profile/measures.h"
#include "common/profile/timeline.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROFILE_MAX_TYPES 32                 // A set of types is a 32-bit mask.
#define PROFILE_MAX_STRING ((size_t)1 << 20) // Bytes.

enum frame_kind {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_SYNTHETIC, // Made up by ringside, and named in square brackets.
	// Managed code. Its mapping's path is "[LANGUAGE]" or "[LANGUAGE MODULE]".
	FRAME_APPLICATION,
	FRAME_PACKAGE, // A gem, an npm package and the like.
	FRAME_STANDARD_LIBRARY,
	FRAME_KIND_COUNT,
};

static inline bool frame_is_managed(enum frame_kind kind)
{
	return kind >= FRAME_APPLICATION;
}

// A binary. In a recorded profile an address is the one that the linker chose, wherever the file
// was loaded, so one mapping serves every process.
struct profile_mapping {
	uint64_t start, limit, file_offset;
	uint32_t path, build_id; // Strings; the build id is in hex.
	bool unnamed;            // Its locations have addresses only, for another tool to name.
};

struct profile_function {
	uint32_t name, system_name, file; // Strings.
	uint32_t start_line, start_column;
	// A string, or 0 if unknown. Unlike `file`, it is the same for lines that were #included.
	uint32_t start_file;
	// A string, or 0. It is written in the place of `name`, for tools that go by names alone.
	uint32_t distinct_name;
	// Of code without a symbol, from its unwind entry: its bytes, and a hash of how it builds
	// its frame. The size is 0 if there is no entry.
	uint32_t entry_size, entry_shape;
};

struct profile_line {
	uint32_t function, line, column;
};

// A text label has `text`; a numeric one has `number` and perhaps `unit`.
struct profile_label {
	uint32_t key, text, unit; // Strings.
	int64_t number;
};

// The profiler's own statistics: name, and how two profiles' values merge.
#define PROFILE_STATS(X)                                                                           \
	X(samples, SUM)          /* raw samples taken */                                           \
	X(truncated, SUM)        /* of those, stacks that did not reach their root */              \
	X(lost_agent_ring, SUM)  /* samples dropped because the agent's rings were full */         \
	X(lost_kernel_ring, SUM) /* the same for the kernel's rings */                             \
	X(lost_damaged, SUM)     /* records that made no sense */                                  \
	X(lost_writing, SUM)     /* samples dropped because the output could not keep up */        \
	X(agent_samples, SUM)    /* samples by who copied the stack */                             \
	X(kernel_samples, SUM)                                                                     \
	X(heap_samples, SUM)                                                                       \
	X(wall_samples, SUM)                                                                       \
	X(sampling_timed, SUM) /* samples whose copying was timed, and that time */                \
	X(sampling_ns, SUM)                                                                        \
	X(sampling_max_ns, MAX)                                                                    \
	X(unwinding_timed, SUM) /* the same for unwinding */                                       \
	X(unwinding_ns, SUM)                                                                       \
	X(unwinding_max_ns, MAX)                                                                   \
	X(stalls, SUM) /* times the collector ran much later than it planned to */                 \
	X(stall_max_ns, MAX)                                                                       \
	X(injection_pause_ns, MAX)                                                                 \
	X(processes, SUM)                                                                          \
	X(threads, SUM)                                                                            \
	X(collector_cpu_ns, SUM)                                                                   \
	X(collector_peak_rss_bytes, MAX)

struct profile_stats {
#define X(name, merge) uint64_t name;
	PROFILE_STATS(X)
#undef X
};

void profile_stats_merge(struct profile_stats *into, const struct profile_stats *from);

// Cut to what a signed number holds, since a file may say anything.
static inline int64_t stat_value(uint64_t value)
{
	return value < INT64_MAX ? (int64_t)value : INT64_MAX;
}

struct profile_location {
	uint64_t address;
	uint32_t mapping;
	uint32_t first_line, line_count; // In `lines`. Other tools' locations may have none.
	enum frame_kind kind;
};

// A caller always has a lower index than the stacks that extend it.
struct profile_stack {
	uint32_t caller, location;
};

struct profile_label_set {
	uint32_t first, count; // In `labels`.
};

// Everything recorded with one stack and one set of labels.
struct profile_sample {
	uint32_t stack, labels;
	uint32_t updates; // Changes whenever something is added to the sample.
};

struct profile_type {
	uint32_t name, unit; // Strings.
	VEC(int64_t) values; // One for each sample.
	// The sum of the sizes of all that was added, or UINT64_MAX. While it fits an int64_t, so
	// does any sum of values.
	uint64_t magnitude;
};

// Something that happened in a thread or a process, which its labels name. Times are Unix
// nanoseconds, and equal for an instant.
struct profile_marker {
	int64_t start, end;
	uint32_t name, category; // Strings.
	uint32_t labels;
};

// A value holds until the next point. The time is in Unix nanoseconds, kept to the microsecond.
struct counter_point {
	int64_t time, value;
};

// A level that changes over time, such as the resident memory of the process that its labels name.
struct profile_counter {
	uint32_t name, unit; // Strings.
	uint32_t labels;
	VEC(struct counter_point) points; // In time order.
};

struct profile_pair {
	uint32_t key, value; // Strings.
};

struct profile_pairs {
	VEC(struct profile_pair) list;
	struct table index;
};

// Read the fields freely; change them only through the functions below.
struct profile {
	VEC(const char *) strings; // Valid UTF-8. The text never moves.
	VEC(struct profile_mapping) mappings;
	VEC(struct profile_function) functions;
	VEC(struct profile_location) locations;
	VEC(struct profile_line) lines;
	VEC(struct profile_stack) stacks;
	VEC(struct profile_label_set) label_sets;
	VEC(struct profile_label) labels;
	VEC(struct profile_sample) samples; // Here index 0 is a sample like any other.
	struct profile_type types[PROFILE_MAX_TYPES];
	uint32_t type_count;
	struct timeline timeline;
	VEC(struct profile_marker) markers;   // In no particular order. Index 0 is like any other,
	VEC(struct profile_counter) counters; // and so it is here.
	size_t point_capacity;                // Of all counters.
	int64_t levels_at; // After a merge: the end of the profile that the levels come from.
	// Merging's own: the samples that hold a level, while the levels' magnitudes add up to
	// this.
	VEC(uint32_t) level_samples;
	uint64_t level_magnitude;

	uint32_t period_type, period_unit; // Strings.
	int64_t period;
	uint32_t default_type; // A string, empty if another tool's file names none.
	int64_t start, end;    // Unix nanoseconds. A start of zero is unknown.
	struct profile_stats stats;
	struct profile_pairs facts, metadata;
	struct profile_pairs notes; // Keys only.

	struct {
		struct table strings, mappings, functions, locations, stacks, label_sets, samples;
		struct table counters;
	} index;
	VEC(char *) text_blocks;
	size_t text_used, text_bytes; // Of the last block, and in all of them.
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

struct profile_counts {
	size_t strings, functions, locations, samples;
};

// Makes room for that many in all, which is quicker than growing to it.
void profile_expect(struct profile *profile, struct profile_counts counts);

// Any bytes are accepted; what is not valid UTF-8 is replaced, and too long a text is cut.
uint32_t profile_string(struct profile *profile, const char *text);
uint32_t profile_sized_string(struct profile *profile, const char *text, size_t size);

// The first type is the default one. A type that is there already keeps its index; a new one
// needs `type_count` to be under PROFILE_MAX_TYPES.
uint32_t profile_add_type(struct profile *profile, const char *name, const char *unit);
void profile_set_period(struct profile *profile, const char *type, const char *unit,
			int64_t period);

uint32_t profile_mapping(struct profile *profile, const struct profile_mapping *mapping);
uint32_t profile_function(struct profile *profile, const struct profile_function *function);

// `lines` are innermost first: inlined calls, then the function they were inlined into.
uint32_t profile_location(struct profile *profile, enum frame_kind kind, uint32_t mapping,
			  uint64_t address, const struct profile_line *lines, size_t count);

// Stacks form a prefix tree: this is the stack `caller` with one more frame at its leaf end.
uint32_t profile_stack(struct profile *profile, uint32_t caller, uint32_t location);

// A set of labels, in any order.
uint32_t profile_labels(struct profile *profile, const struct profile_label *labels, size_t count);

// Adds `weight` to each type whose bit is set in `types`, and puts the sample on the timeline at
// `time` (Unix nanoseconds, kept to the microsecond). A weight in nanoseconds stands for the time
// that ends there. Times arrive nearly, but not strictly, in order. One that would take a type's
// sum past 2^63 is counted as lost.
void profile_add_event(struct profile *profile, int64_t time, uint32_t stack, uint32_t labels,
		       uint32_t types, int64_t weight);

// The same in steps, for values that have no time.
uint32_t profile_sample(struct profile *profile, uint32_t stack, uint32_t labels);
void profile_add_value(struct profile *profile, uint32_t sample, uint32_t type, int64_t value);

// Takes away all values, and gives their events to the caller, who may add them again.
struct timeline profile_take_timeline(struct profile *profile);

void profile_add_marker(struct profile *profile, const struct profile_marker *marker);

// `name` and `unit` are strings. A point from before the counter's last takes that one's time.
uint32_t profile_counter(struct profile *profile, uint32_t name, uint32_t unit, uint32_t labels);
void profile_add_point(struct profile *profile, uint32_t counter, struct counter_point point);

// Adds points that are in time order themselves, but may belong anywhere.
void profile_insert_points(struct profile *profile, uint32_t counter,
			   const struct counter_point *points, size_t count);

// What was recorded, and how. Times are Unix nanoseconds.
void profile_set_span(struct profile *profile, int64_t start, int64_t end);
void profile_add_stats(struct profile *profile, const struct profile_stats *stats);

// The user's own --metadata. A key that is set again takes the new value.
void profile_set_metadata(struct profile *profile, const char *key, const char *value);

// ringside's own facts: "engine", "trigger", "loop", "command", "host", "kernel" and so on.
void profile_set_fact(struct profile *profile, const char *key, const char *value);
void profile_remove_fact(struct profile *profile, const char *key);

// A sentence for whoever reads the profile, such as why a process got the kernel engine.
// Repeats are dropped.
void profile_add_note(struct profile *profile, const char *text);

// What the three above do, for text that is in the profile already.
void profile_pairs_set(struct profile_pairs *pairs, uint32_t key, uint32_t value);

// Reading.

static inline const char *profile_text(const struct profile *profile, uint32_t string)
{
	return profile->strings.items[string];
}

static inline const char *profile_type_name(const struct profile *profile, uint32_t type)
{
	return profile_text(profile, profile->types[type].name);
}

static inline const char *profile_type_unit(const struct profile *profile, uint32_t type)
{
	return profile_text(profile, profile->types[type].unit);
}

// Visits the index of each type in a set of them.
#define each_type(type, mask)                                                                      \
	for (uint32_t type, rest = (mask); rest && ((type) = (uint32_t)__builtin_ctz(rest), true); \
	     rest &= rest - 1)

static inline uint32_t profile_all_types(const struct profile *profile)
{
	return (uint32_t)((UINT64_C(1) << profile->type_count) - 1);
}

// The types that are levels, ours or another tool's inuse_*: a value is what was alive at the end.
// Their events are changes, of either sign, so those before a time add up to what was alive then.
uint32_t profile_level_types(const struct profile *profile);

// The index of the type with this name, or -1.
int profile_find_type(const struct profile *profile, const char *name);

// The same for one of our measures.
static inline int profile_find_measure(const struct profile *profile, enum measure measure)
{
	return profile_find_type(profile, measure_table[measure].name);
}

// Whether a type is in a set of our measures.
static inline bool profile_type_is(const struct profile *profile, uint32_t type, unsigned measures)
{
	return measure_named(profile_type_name(profile, type)) & measures;
}

// The index of the type to show when none is asked for.
uint32_t profile_default_type(const struct profile *profile);

// The value of a fact or of metadata, or NULL.
const char *profile_find_pair(const struct profile *profile, const struct profile_pairs *pairs,
			      const char *key);

static inline const char *profile_fact(const struct profile *profile, const char *key)
{
	return profile_find_pair(profile, &profile->facts, key);
}

// The sum of the lost_* statistics.
uint64_t profile_lost(const struct profile_stats *stats);

// Room for a name that is made up because the profile holds none.
struct name_buffer {
	char text[128];
};

// A location is one frame, and one more for each inlined call.
static inline uint32_t profile_frame_count(const struct profile_location *location)
{
	return location->line_count ? location->line_count : 1;
}

// Frame 0 is the innermost. A location with no lines gives the empty line and function.
static inline const struct profile_line *profile_frame_line(const struct profile *profile,
							    const struct profile_location *location,
							    uint32_t frame)
{
	return &profile->lines.items[location->line_count ? location->first_line + frame : 0];
}

static inline const struct profile_function *
profile_frame_function(const struct profile *profile, const struct profile_location *location,
		       uint32_t frame)
{
	return &profile->functions.items[profile_frame_line(profile, location, frame)->function];
}

// A frame with no function is named for its binary and offset.
const char *profile_frame_name(const struct profile *profile,
			       const struct profile_location *location, uint32_t frame,
			       struct name_buffer *buffer);

// The location's offset in its binary's file, which does not depend on where that was loaded.
uint64_t profile_file_offset(const struct profile *profile,
			     const struct profile_location *location);

// The last part of the path of the location's binary; empty when it has none.
const char *profile_binary_name(const struct profile *profile,
				const struct profile_location *location);

// The label with this key in a set of them, or NULL.
const struct profile_label *profile_find_label(const struct profile *profile, uint32_t labels,
					       const char *key);

// A label's value as text, whether it is text or a number.
const char *profile_label_value(const struct profile *profile, const struct profile_label *label,
				struct name_buffer *buffer);

// Bytes of memory that the profile uses. Its arrays may have reserved twice as much.
size_t profile_memory(const struct profile *profile);
