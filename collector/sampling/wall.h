// Wall time, without signals: a signal would cut a sleep short. A thread's time on a core comes
// from its CPU samples. The rest is read from outside, by visiting threads in turn under a budget.
//
// Every function that takes a collector does nothing unless it records wall time.
#pragma once

#include "collector/state.h"

struct wall *wall_create(double hz);
void wall_destroy(struct wall *wall); // Accepts NULL.

void wall_start_thread(struct collector *collector, struct thread *thread);
void wall_open_thread(struct thread *thread); // For one that was running before we came.
void wall_end_thread(struct collector *collector, struct thread *thread, int64_t time);

// A CPU sample has just been charged to `stack`.
void wall_note_running(struct collector *collector, struct thread *thread, int64_t time,
		       uint32_t stack);

// The thread's labels changed at `time`.
void wall_note_labels(struct collector *collector, struct thread *thread, int64_t time);

// More can now be seen of the process's stacks, so those that were seen are read again.
void wall_look_again(struct process *process);

// Charges the blocked time that is known so far.
void wall_pay_up(struct thread *thread);

// Between passes: makes a round if one is due, and returns when the next is.
int64_t wall_visit(struct collector *collector);

// Visits every thread of the output, whatever it costs.
void wall_visit_all(struct collector *collector, const struct output *output);

// After that, and after the accounts of CPU time: charges all the time that has passed.
void wall_settle_period(struct collector *collector, const struct output *output);
