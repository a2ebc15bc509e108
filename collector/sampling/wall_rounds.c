// Visits the threads in turn, within a share of a core.
#include "collector/api/labels.h"
#include "collector/sampling/waiter.h"
#include "common/base/clock.h"

#include <sys/param.h>

#define VISITS_MIN 8   // From each queue in each round, however slow the machine.
#define ACTIVE_KEPT 16 // So many stay active however long they sleep, until others need the place.
#define HEAT_MIN (30 * MILLISECOND)
#define HEAT_MAX (3 * SECOND)
#define SLOWED_GAP_MAX (200 * MILLISECOND) // Between rounds, under a limit on overhead.
// While nothing moves, the gap between rounds is this part of the time for which nothing has.
#define STILL_SHARE 128
#define STILL_GAP_MAX (250 * MILLISECOND)

static const double core_share[QUEUE_COUNT] = {
	[QUEUE_IN_SPAN] = 0.04,
	[QUEUE_ACTIVE] = 0.04,
	[QUEUE_STIRRED] = 0.05,
	[QUEUE_IDLE] = 0.008,
};

struct wall *wall_create(double hz)
{
	struct wall *wall = xcalloc(1, sizeof(*wall));

	wall->interval = (int64_t)(SECOND / hz);
	for (size_t i = 0; i < QUEUE_COUNT; i++)
		TAILQ_INIT(&wall->queues[i].waiters);
	return wall;
}

void wall_destroy(struct wall *wall)
{
	free(wall);
}

void waiter_enqueue(struct wall *wall, struct waiter *waiter, enum queue_kind kind)
{
	waiter->queue = kind;
	TAILQ_INSERT_TAIL(&wall->queues[kind].waiters, waiter, link);
	wall->queues[kind].count++;
}

void waiter_dequeue(struct wall *wall, struct waiter *waiter)
{
	TAILQ_REMOVE(&wall->queues[waiter->queue].waiters, waiter, link);
	wall->queues[waiter->queue].count--;
}

void waiter_warm(struct waiter *waiter, int64_t now)
{
	waiter->heat = now > waiter->active_until + HEAT_MAX ? HEAT_MIN : 8 * waiter->heat;
	waiter->heat = waiter->heat < HEAT_MIN ? HEAT_MIN : waiter->heat;
	waiter->heat = waiter->heat < HEAT_MAX ? waiter->heat : HEAT_MAX;
	waiter->active_until = now + waiter->heat;
}

static enum queue_kind next_queue(const struct wall *wall, const struct waiter *waiter, int64_t now)
{
	bool is_first_thread = waiter->thread->tid == waiter->thread->process->pid;
	bool is_warm = now < waiter->active_until;
	size_t active = wall->queues[QUEUE_ACTIVE].count;

	if (labels_have_span(waiter->thread->labels))
		return QUEUE_IN_SPAN;
	if ((is_warm && waiter->heat > HEAT_MAX / 2) ||
	    active < (is_first_thread ? 4 * ACTIVE_KEPT : ACTIVE_KEPT))
		return QUEUE_ACTIVE;
	return is_warm ? QUEUE_STIRRED : QUEUE_IDLE;
}

static void visit_queues(struct collector *collector, int64_t budget)
{
	struct wall *wall = collector->wall;
	size_t counts[QUEUE_COUNT];
	int64_t now = clock_now();

	for (size_t kind = 0; kind < QUEUE_COUNT; kind++)
		counts[kind] = wall->queues[kind].count;
	for (size_t kind = 0; kind < QUEUE_COUNT; kind++) {
		int64_t stop_at = now + (int64_t)(core_share[kind] * (double)budget);

		for (size_t i = 0; i < counts[kind] && (i < VISITS_MIN || now < stop_at); i++) {
			struct waiter *waiter = TAILQ_FIRST(&wall->queues[kind].waiters);

			waiter_dequeue(wall, waiter);
			waiter_visit(collector, waiter, now);
			waiter_enqueue(wall, waiter, next_queue(wall, waiter, now));
			now = clock_now();
		}
	}
}

static int64_t still_gap(const struct collector *collector)
{
	int64_t moved_at = MAX(collector->wall->moved_at, collector->busy_at);

	return MIN((collector->wall->round_at - moved_at) / STILL_SHARE, STILL_GAP_MAX);
}

int64_t wall_visit(struct collector *collector)
{
	struct wall *wall = collector->wall;

	if (!wall || collector->pace.is_paused)
		return INT64_MAX;
	if (collector->merge.horizon >= wall->round_at + MAX(wall->gap, still_gap(collector))) {
		// Fewer rounds are longer ones, or the last of many threads would wait for ages.
		visit_queues(collector, MAX(wall->interval, still_gap(collector) / 2));
		// Uneven, so as not to fall in step with a program that works by the clock.
		int64_t gap = wall->interval * (768 + random() % 512) / 1024;
		int64_t slowed = (int64_t)((double)gap * collector->pace.slowdown);

		wall->gap = MAX(gap, MIN(slowed, SLOWED_GAP_MAX));
		wall->round_at = collector->merge.horizon;
	}
	return wall->round_at + MAX(wall->gap, still_gap(collector));
}
