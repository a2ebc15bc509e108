// Processes and threads coming and going: applies each event to the task that it is about.
#pragma once

#include "collector/state.h"

void lifecycle_apply(struct collector *collector, const struct task_event *event);

// Starts following a process that we have no event for, with the threads that it has now.
// `is_new` says that all its CPU time belongs in the profile.
struct process *lifecycle_adopt(struct collector *collector, struct output *output, int pid,
				bool is_new);

// Adds the threads that the process has now and that we did not know. Returns how many.
size_t lifecycle_find_threads(struct collector *collector, struct process *process, bool are_new);

void lifecycle_end_thread(struct collector *collector, struct thread *thread, int64_t time);

// A few times a second, between passes: lets go of what has ended, and polls what perf does not
// report.
void lifecycle_review(struct collector *collector);

// When their output is closed.
void lifecycle_drop_all(struct collector *collector, const struct output *output);
