// All that a language's runtime may ask of the core. Beside this folder, its files include only the
// layers that know no process: os/, binary/, unwind/ and sources/.
//
//   to read     `struct process` and `struct thread`, process_read_memory(), host_find_binary()
//   for stacks  stack_create(), stack_unwind(), mark_frame(), waiters_look_again()
//   to report   batch_note(), markers_add(), charge_tally(), modes/heap/managed.h, parked.h
#pragma once

#include "collector/modes/heap/managed.h"
#include "collector/modes/markers.h"
#include "collector/modes/waiter.h"
#include "collector/output/labels.h"
#include "collector/sampling/thread_events.h"
#include "collector/sources/readers.h"
#include "collector/stacks/charge.h"
#include "collector/tasks/memory.h"
#include "common/base/clock.h"

struct runtime;

// One for each image of a process.
struct runtime_host {
	struct process *process;
	const struct collector_options *options;
	struct readers *readers; // May be NULL.
	bool may_write;          // To the process's memory: it was launched, and not attached to.
	double wall_slowdown;    // By so much the rate of looks is lowered just now.
	const struct runtime *const *runtimes; // All that exist, up to a NULL,
	void *states[];                        // and the state of each that has started here.
};

// The time of the current pass. Threads and mappings are known up to it.
static inline int64_t host_now(const struct runtime_host *host)
{
	return host->process->tasks->now;
}

// As address_space_find(), but it looks for a new mapping too. Not for use under the unwinder.
struct binary *host_find_binary(struct runtime_host *host, uint64_t address, uint64_t *offset);

// From now on the mappings in /proc are those of the next program, and are not read.
void host_freeze_mappings(struct runtime_host *host);
