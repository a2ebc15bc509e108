// What a program says through agent/ringside.h: labels, spans, markers, custom samples and pauses.
// The records are merged with every source's samples, so a label is right whoever took the sample.
#pragma once

#include "collector/state.h"

// For an EVENT_CALL. `thread` is NULL if it is not known, or has ended.
void api_apply(struct collector *collector, struct process *process, struct thread *thread,
	       const struct task_event *event);

// Before any event of the process: from the time that a change was dropped, no label is trusted.
void api_check_labels(struct collector *collector, struct process *process, int64_t time);

// Between passes, and before the agent is let go.
void api_take_losses(struct collector *collector, struct process *process);

// At the end of a thread or of its program: closes its markers and drops its labels.
void api_end_thread(struct thread *thread, int64_t time);

// `category` is a constant. With no thread, it is the whole process's.
void api_add_marker(struct process *process, struct thread *thread, const char *category,
		    const char *name, int64_t start, int64_t end);

// An instant that the collector has seen for itself.
void api_mark_lifetime(struct thread *thread, bool is_start, int64_t time);

// Unwinds the call's stack into collector->frames, counts the sample, and returns the depth.
size_t api_unwind(struct collector *collector, struct process *process, struct thread *thread,
		  const struct task_event *event);

// A target chooses these weights, so their sum is kept within what a file can hold.
bool api_afford(struct output *output, uint64_t weight);

// Copies the first text out of the ring, and returns the rest.
struct text api_take_text(struct text texts, char first[static CALL_TEXT_MAX + 1]);
