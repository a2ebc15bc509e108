// The counter of each process's resident memory.
#pragma once

#include "collector/tasks/tasks.h"

// Between passes: reads it for the active processes if `*due_at` has come, and moves that on.
// Returns when it wants the next pass.
int64_t resident_step(struct tasks *tasks, double hz, double slowdown, int64_t *due_at);

void resident_read(struct process *process);
