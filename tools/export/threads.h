// One sample type as other viewers want it: threads, each with a list of calls in time order.
#pragma once

#include "tools/report/call_tree.h"

// A value that has no time stands at the start of the profile, as does a level's.
struct timed_call {
	int64_t time; // Unix microseconds.
	int64_t weight;
	uint32_t node; // Of the call tree; never the root.
	uint32_t labels;
};

typedef VEC(struct timed_call) timed_calls;

// Zero and the empty string stand for what the labels do not say.
struct export_thread {
	int64_t process_id, id;
	uint32_t process_name, name; // Strings.
};

struct export_threads {
	VEC(struct export_thread) list; // At least one.
	uint32_t *of_labels;            // For each label set, its index in `list`.
};

void export_threads_find(struct export_threads *threads, const struct profile *profile);
void export_threads_free(struct export_threads *threads);

struct thread_calls {
	struct call_tree tree;
	timed_calls *of_thread;
	size_t thread_count;
};

void thread_calls_build(struct thread_calls *calls, const struct export_threads *threads,
			const struct frames *frames, uint32_t type);
void thread_calls_free(struct thread_calls *calls);
