#include "collector/processes/polling.h"

#include "collector/processes/execs.h"
#include "collector/processes/lifecycle.h"
#include "collector/processes/mappings.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define CLOSE_LOOK_MAX 64 // Threads whose names and children are polled in one review.

void polling_end_vanished(struct collector *collector, struct process *process)
{
	thread_list threads = process_threads(process);

	vec_each(thread, &threads)
		if ((*thread)->has_vanished)
			lifecycle_end_thread(collector, *thread, clock_now());
	vec_free(&threads);
}

static void adopt_if_new(struct collector *collector, struct output *output, int pid)
{
	struct task_stat stat;

	// A zombie is listed until it is reaped, and we may have settled its account already.
	if (table_get(&collector->processes, pid) || table_get(&collector->older_children, pid) ||
	    procfs_stat(pid, 0, &stat) || task_stat_has_ended(&stat))
		return;
	struct process *process = lifecycle_adopt(collector, output, pid, true);

	process->awaits_place = collector->options.place;
	process->is_untracked = true;
}

static void look_closely(struct collector *collector, struct thread *thread)
{
	id_list children = { 0 };

	thread_read_name(thread);
	procfs_children(thread->process->pid, thread->tid, &children);
	vec_each(child, &children)
		adopt_if_new(collector, thread->process->output, *child);
	vec_free(&children);
}

bool polling_check_life(struct process *process, int64_t now, struct task_stat *stat)
{
	if (!procfs_stat(process->pid, 0, stat) && !task_stat_has_ended(stat))
		return true;
	process->vanished_at = process->vanished_at ? process->vanished_at : now;
	table_each(slot, &process->threads)
		((struct thread *)slot->pointer)->has_vanished = true;
	return false;
}

void polling_review(struct collector *collector, struct process *process)
{
	int64_t now = collector->merge.horizon;
	struct task_stat stat;

	// Its last records may have come after this pass began; lifecycle.c leaves time for them.
	if (!polling_check_life(process, now, &stat))
		return;
	execs_look_for(collector, process);
	struct thread *first = process_thread(process, process->pid);
	size_t living = stat.thread_count - stat.is_exiting;

	// With the first one gone, another may have taken its id by an exec.
	if (living > process->threads.count || stat.is_exiting == (first != NULL))
		lifecycle_find_threads(collector, process, true);
	if (first && stat.is_exiting && process->threads.count > 1)
		lifecycle_end_thread(collector, first, now);
	polling_end_vanished(collector, process);
	thread_list threads = process_threads(process);
	bool some_ended = living < threads.count;

	for (size_t i = 0; i < threads.count; i++) {
		struct thread *thread = threads.items[i];

		if (some_ended && tgkill(process->pid, thread->tid, 0) && errno == ESRCH) {
			thread->has_vanished = true;
			continue;
		}
		thread->seen_at = now;
		if ((size_t)random() % threads.count < CLOSE_LOOK_MAX)
			look_closely(collector, thread);
	}
	vec_free(&threads);
}

int64_t polling_seek_runtimes(struct collector *collector)
{
	int64_t now = collector->merge.horizon, due = INT64_MAX;

	if (!collector->options.exceptions && !collector->options.locks)
		return due;
	table_each(slot, &collector->processes) {
		struct process *process = slot->pointer;
		int64_t age = now - process->born;

		if (process_is_tracked(collector, process) || process->runtime_states ||
		    process->ended || process->vanished_at)
			continue;
		// A runtime is mostly loaded at once, so the looks grow rarer.
		int64_t gap = MIN(MAX(age / 16, 2 * MILLISECOND), SECOND);

		if (now - process->maps_read_at >= gap)
			mappings_look_again(collector, process);
		due = MIN(due, now + gap);
	}
	return due;
}
