// A profile in memory: what the collector fills, the file stores and every report reads.
//
// Everything is interned and named by a 32-bit index into its table. Index 0 means "none": the
// empty string, no mapping, the empty stack, no labels. Tables only grow. One thread at a time.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum frame_kind {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_SYNTHETIC, // Made up by ringside, and named in square brackets.
};

// A binary. In a recorded profile an address is an offset into the file, so `start` and
// `file_offset` are zero and one mapping serves every process.
struct profile_mapping {
	uint64_t start, limit, file_offset;
	uint32_t path, build_id; // Strings; the build id is in hex.
};

struct profile_function {
	uint32_t name, system_name, file; // Strings.
	uint32_t start_line;
};

struct profile_line {
	uint32_t function, line, column;
};

// A text label has `text`; a numeric one has `number` and perhaps `unit`.
struct profile_label {
	uint32_t key, text, unit; // Strings.
	int64_t number;
};

// The profiler's own figures: name, and how two profiles' values merge.
#define PROFILE_FIGURES(X)                                                                         \
	X(samples, SUM)          /* raw samples taken */                                           \
	X(truncated, SUM)        /* of those, stacks that did not reach their root */              \
	X(lost_agent_ring, SUM)  /* samples dropped because the agent's rings were full */         \
	X(lost_kernel_ring, SUM) /* the same for the kernel's rings */                             \
	X(lost_damaged, SUM)     /* records that made no sense */                                  \
	X(lost_writing, SUM)     /* samples dropped because the output could not keep up */        \
	X(agent_samples, SUM)    /* samples by who copied the stack */                             \
	X(kernel_samples, SUM)                                                                     \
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

struct profile_figures {
#define X(name, merge) uint64_t name;
	PROFILE_FIGURES(X)
#undef X
};

void profile_figures_merge(struct profile_figures *into, const struct profile_figures *from);

struct profile;

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

// Any bytes are accepted; what is not valid UTF-8 is replaced.
uint32_t profile_string(struct profile *profile, const char *text);

// The first type is the default one. All types are added before the first sample.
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
// that ends there. Times arrive nearly, but not strictly, in order.
void profile_add_event(struct profile *profile, int64_t time, uint32_t stack, uint32_t labels,
		       uint32_t types, int64_t weight);

// What was recorded, and how. Times are Unix nanoseconds.
void profile_set_span(struct profile *profile, int64_t start, int64_t end);
void profile_add_figures(struct profile *profile, const struct profile_figures *figures);

// The user's own --metadata. A key that is set again takes the new value.
void profile_set_metadata(struct profile *profile, const char *key, const char *value);

// ringside's own facts: "engine", "trigger", "loop", "command", "host", "kernel" and so on.
void profile_set_fact(struct profile *profile, const char *key, const char *value);

// A sentence for whoever reads the profile, such as why a process got the kernel engine.
// Repeats are dropped.
void profile_add_note(struct profile *profile, const char *text);
