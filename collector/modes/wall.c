#include "collector/modes/wall.h"

#include "common/base/clock.h"

#include <sys/param.h>

#define VISITS_MIN 8 // From each queue in each round, however slow the machine.
#define SLOWED_GAP_MAX (200 * MILLISECOND) // Between rounds, under a limit on overhead.
// While nothing moves, the gap between rounds is this part of the time for which nothing has.
#define STILL_SHARE 128
#define STILL_GAP_MAX (250 * MILLISECOND)

static const double core_share[QUEUE_STILL] = {
	[QUEUE_IN_SPAN] = 0.04,
	[QUEUE_ACTIVE] = 0.04,
	[QUEUE_RECENT] = 0.05,
	[QUEUE_IDLE] = 0.008,
};

struct wall {
	int64_t interval, gap; // As asked for, and as drawn for the next round.
	int64_t round_at;      // The last.
	struct waiters waiters;
};

struct wall *wall_create(double hz, int64_t period, bool finds_locks)
{
	struct wall *wall = xcalloc(1, sizeof(*wall));

	wall->interval = (int64_t)(SECOND / hz);
	wall->waiters.period = period;
	wall->waiters.finds_locks = finds_locks;
	for (size_t i = 0; i < QUEUE_COUNT; i++)
		TAILQ_INIT(&wall->waiters.queues[i].waiters);
	return wall;
}

void wall_destroy(struct wall *wall)
{
	if (wall)
		throttling_deinit(&wall->waiters.throttling);
	free(wall);
}

void wall_start_thread(struct wall *wall, struct thread *thread)
{
	waiter_create(&wall->waiters, thread);
}

static void visit_queues(struct queue *queues, int64_t budget)
{
	size_t counts[QUEUE_STILL];
	int64_t now = clock_now();

	for (size_t kind = 0; kind < QUEUE_STILL; kind++)
		counts[kind] = queues[kind].count;
	for (size_t kind = 0; kind < QUEUE_STILL; kind++) {
		int64_t stop_at = now + (int64_t)(core_share[kind] * (double)budget);

		for (size_t i = 0; i < counts[kind] && (i < VISITS_MIN || now < stop_at); i++) {
			waiter_visit(queue_first(&queues[kind]), true, now);
			now = clock_now();
		}
	}
}

static int64_t still_gap(const struct wall *wall, int64_t busy_at)
{
	return MIN((wall->round_at - MAX(wall->waiters.moved_at, busy_at)) / STILL_SHARE,
		   STILL_GAP_MAX);
}

int64_t wall_visit(struct wall *wall, struct rates rates, struct tasks *tasks, int64_t now)
{
	int64_t busy_at = tasks->busy_at;

	each_active(process, tasks)
		waiters_note_active(process);
	if (rates.is_paused)
		return INT64_MAX;
	if (now >= wall->round_at + MAX(wall->gap, still_gap(wall, busy_at))) {
		// Fewer rounds are longer ones, or the last of many threads would wait for ages.
		visit_queues(wall->waiters.queues,
			     MAX(wall->interval, still_gap(wall, busy_at) / 2));
		waiters_charge_still(&wall->waiters, tasks->now);
		// It varies by a whole interval, so as not to keep step with a program that works
		// by the clock, as two threads that share Python's GIL do every 10 ms.
		int64_t gap = wall->interval * (512 + random() % 1024) / 1024;
		int64_t slowed = (int64_t)((double)gap * rates.wall_slowdown);

		wall->gap = MAX(gap, MIN(slowed, SLOWED_GAP_MAX));
		wall->round_at = now;
	}
	return wall->round_at + MAX(wall->gap, still_gap(wall, busy_at));
}
