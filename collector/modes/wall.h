// Wall time, without signals: a signal would cut a sleep short. A thread's time on a core comes
// from its CPU samples. The rest is read from outside, by visiting threads in turn under a budget.
// waiter.h has what is done for each thread.
#pragma once

#include "collector/modes/waiter.h"
#include "collector/sampling/rate_limit.h"

struct wall;

// `period` is that of the CPU samples.
struct wall *wall_create(double hz, int64_t period, bool finds_locks);
void wall_destroy(struct wall *wall); // Accepts NULL.

void wall_start_thread(struct wall *wall, struct thread *thread);

// Between passes: makes a round if one is due, and returns when the next is.
int64_t wall_visit(struct wall *wall, struct rates rates, struct tasks *tasks, int64_t now);
