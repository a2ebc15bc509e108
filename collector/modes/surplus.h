// Samples can stand for more time than was used: by chance, because perf's clock runs on while a
// hypervisor has the core, or because a program is busier in the windows of a lowered rate than
// between them. This takes such a surplus back from the samples that have not been written yet.
#pragma once

#include "collector/tasks/tasks.h"

// Makes the process's samples lighter, all alike and by half at most, and its threads' sums with
// them. With no process it takes from anybody's. Returns how much it took.
int64_t surplus_take_back(struct batch *batch, struct process *process, int64_t surplus);
