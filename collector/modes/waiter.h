// Accounts for the time that one thread spends off a core. A thread has a waiter only where wall
// time is recorded; without one, the functions that take a thread do nothing.
#pragma once

#include "collector/modes/throttling.h"

// Threads that have been doing something are visited every round, even among thousands that idle.
enum queue_kind {
	QUEUE_IN_SPAN,
	QUEUE_ACTIVE,
	QUEUE_RECENT, // New, or has moved once or twice.
	QUEUE_IDLE,
	QUEUE_STILL, // The CPU clock of its process stands still, so it needs no visits.
	QUEUE_COUNT
};

struct queue {
	TAILQ_HEAD(, waiter) waiters;
	size_t count;
};

// What all waiters share. wall.c takes them from these queues.
struct waiters {
	struct queue queues[QUEUE_COUNT];
	int64_t period;   // Of CPU samples.
	int64_t moved_at; // The last visit that found a change.
	bool finds_locks;
	struct throttling throttling;
};

void waiter_create(struct waiters *all, struct thread *thread);
void waiter_open(struct thread *thread); // For one that was running before we came.
void waiter_end(struct thread *thread, int64_t time);

// Looks at where it is. With `requeues` it then goes to the end of the queue that now suits it.
void waiter_visit(struct thread *thread, bool requeues, int64_t now);
struct thread *queue_first(const struct queue *queue);

// For QUEUE_STILL. The first charges the time of those that are due, and the second gives an active
// process's threads their visits again.
void waiters_charge_still(struct waiters *all, int64_t now);
void waiters_note_active(struct process *process);

// A CPU sample has just been charged to `stack` and `labels`.
void waiter_note_running(struct thread *thread, int64_t time, uint32_t stack,
			 struct labels *labels);

// The thread's labels changed at `time`.
void waiter_note_labels(struct thread *thread, int64_t time);

// Charges the blocked time that is known so far.
void waiter_flush(struct thread *thread);

// After a visit, and after the accounts of CPU time: charges all the time that has passed.
void waiter_settle(struct thread *thread);

// More can now be seen of the process's stacks, so those that were seen are read again.
void waiters_look_again(struct process *process);

// The new program may be one that can be traced.
void waiters_note_exec(struct process *process);
