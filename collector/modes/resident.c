#include "collector/modes/resident.h"

#include "collector/os/procfs.h"
#include "collector/stacks/charge.h"
#include "common/base/clock.h"

#include <sys/param.h>
#include <unistd.h>

#define GAP_SAMPLES 25             // So a low rate, as when rotating, also makes this rare.
#define GAP_MIN (25 * MILLISECOND) // Any less, and it would wake us between passes.
#define SLOWED_GAP_MAX (250 * MILLISECOND)
#define COST_SHARE 100 // With many processes, it takes no more than this part of a core.

struct resident {
	int64_t bytes, stated_at;
};

void resident_read(struct process *process)
{
	struct resident *own = state_of(process, resident);
	struct thread *thread = process_any_thread(process);
	char text[128], *cursor = text;

	if (!thread || process->is_our_child ||
	    procfs_read_kept(process->pid, thread->tid, "statm", &thread->statm_fd, text,
			     sizeof(text)) <= 0)
		return;
	strtoll(cursor, &cursor, 10);
	int64_t bytes = strtoll(cursor, NULL, 10) * getpagesize();

	// Only changes are kept, but each profile starts with a value.
	if (!bytes || (bytes == own->bytes && own->stated_at >= process->output->segment_start))
		return;
	charge_point(process, COUNTER_RESIDENT, process->tasks->now, bytes);
	own->bytes = bytes;
	own->stated_at = process->tasks->now;
}

int64_t resident_step(struct tasks *tasks, double hz, double slowdown, int64_t *due_at)
{
	int64_t gap = MAX(GAP_MIN, (int64_t)(GAP_SAMPLES * SECOND / hz));

	gap = MAX(gap, MIN((int64_t)((double)gap * slowdown), SLOWED_GAP_MAX));
	// A little early, along with other work, is better than a wakeup of its own.
	if (tasks->now >= *due_at - gap / 4) {
		int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		each_active(process, tasks)
			resident_read(process);
		*due_at = tasks->now +
			  MAX(gap, COST_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start));
	}
	// While the target is idle, so are we.
	return tasks->now - tasks->busy_at > 8 * gap ? INT64_MAX : *due_at + gap / 4;
}
