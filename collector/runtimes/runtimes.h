// The list of runtimes, and the calls of their hooks; see host/runtime.h.
#pragma once

#include "collector/runtimes/host/runtime.h"

// Start with zeros but for `options`.
struct runtimes {
	const struct collector_options *options;
	struct readers *readers;  // NULL where nothing is sampled.
	bool may_write;           // See struct runtime_host.
	unsigned measures_given;  // By the runtimes that have started anywhere.
	const char *outside_note; // Of a runtime that was found and left alone.
};

// The process's host, which is made if need be.
struct runtime_host *runtimes_host(const struct runtimes *runtimes, struct process *process);

void runtimes_note_mapping(struct runtimes *runtimes, struct process *process,
			   const struct mapping *mapping);
void runtimes_fork(const struct runtimes *runtimes, const struct process *parent,
		   struct process *child);
void runtimes_end_image(struct process *process, bool is_exec, int64_t time);
void runtimes_end_thread(struct thread *thread, int64_t time);
void runtimes_apply(const struct process *process, struct thread *thread,
		    const struct task_event *event);
int64_t runtimes_step(struct process *process, double wall_slowdown);

// Whether something is to be measured that only a runtime gives.
bool runtimes_are_needed(const struct collector_options *options);

// At the end of a profile: says which of those never ran.
void runtimes_describe(const struct runtimes *runtimes, struct output *output);

// The library that a running process with this mapping needs, or NULL. The second is for
// one that only the heap needs.
const char *runtimes_library_for(const struct mapping *mapping);
const char *runtimes_heap_library_for(const struct mapping *mapping);

// Whether a process with this binary, which may be NULL, needs no agent for its heap.
bool runtimes_sample_own_heap(struct binary *binary);
