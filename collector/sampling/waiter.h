// Wall mode's state, shared by wall.c, which accounts for each thread's time, and wall_rounds.c,
// which decides whom to visit when.
#pragma once

#include "collector/sampling/wall.h"
#include "collector/sources/blocked.h"

#include <sys/queue.h>

// Threads that have been doing something are visited every round, even among thousands that idle.
enum queue_kind {
	QUEUE_IN_SPAN,
	QUEUE_ACTIVE,
	QUEUE_STIRRED, // New, or has moved once or twice.
	QUEUE_IDLE,
	QUEUE_COUNT
};

struct queue {
	TAILQ_HEAD(, waiter) waiters;
	size_t count;
};

struct wall {
	int64_t interval, gap;      // As asked for, and as drawn for the next round.
	int64_t round_at, moved_at; // The last round, and the last visit that found a change.
	struct queue queues[QUEUE_COUNT];
	uint8_t stack_buffer[BLOCKED_COPY_MAX];
};

struct waiter {
	struct thread *thread;
	TAILQ_ENTRY(waiter) link;
	enum queue_kind queue;
	int64_t heat, active_until;

	struct schedstat before, latest; // When we came, and at the last visit.
	int64_t visited_at;
	int64_t blocked_paid, runnable_paid;
	int64_t blocked_unpaid; // Known to have been spent at `frames`.
	int64_t runnable_unpaid;

	// Its last CPU sample.
	int64_t ran_at;
	uint32_t ran_stack, ran_in_batch;

	// Where it was last seen blocked.
	VEC(struct frame) frames;
	struct labels *labels;
	int64_t captured_at;
	enum thread_state state;
	int64_t blocked_at;
	unsigned visits_since;
	bool is_blocked; // As far as we know, it still is.
	size_t copy_size;
};

// wall.c
void waiter_visit(struct collector *collector, struct waiter *waiter, int64_t now);

// wall_rounds.c
void waiter_enqueue(struct wall *wall, struct waiter *waiter, enum queue_kind kind);
void waiter_dequeue(struct wall *wall, struct waiter *waiter);
void waiter_warm(struct waiter *waiter, int64_t now); // It has just done something.
