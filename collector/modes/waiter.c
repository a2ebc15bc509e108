// The scheduler keeps exact sums of the time that a thread has run and has waited for a core. The
// rest of its life it was blocked, and the visits say where.
#include "collector/modes/waiter.h"

#include "collector/modes/blame/blame.h"
#include "collector/modes/blame/running.h"
#include "collector/modes/capture.h"
#include "collector/output/labels.h"
#include "collector/stacks/charge.h"
#include "common/base/clock.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define PENDING_MAX (500 * MILLISECOND) // A long sleep goes on the timeline in pieces of this size.
#define UNSEEN_GAPS 8
#define TRACING_GRACE (250 * MILLISECOND) // For a fork to tell Yama that we may trace it too.
#define RUNNABLE_CARRIED 4 // Periods of waiting for a core that may go into the next file.
#define ACTIVE_KEPT 16 // So many stay active however long they sleep, until others need the place.
#define ACTIVE_TIME_MIN (30 * MILLISECOND)
#define ACTIVE_TIME_MAX (3 * SECOND)
#define CHAIN_MAX 4 // Of holders that wait for other holders, in one visit.
#define LOOKS_MAX 3 // At a lock that keeps changing hands.
#define ROUND_MAX (500 * MICROSECOND)
#define STILL_THREADS_MIN                                                                          \
	256 // In a process with fewer, visits find a change sooner than its clock.
#define STILL_CHARGE_GAP MILLISECOND // Among all still threads. Each charge is a sample to store.

struct waiter {
	struct waiters *all;
	struct thread *thread;
	int call_fd; // See procfs_read_kept().
	TAILQ_ENTRY(waiter) link;
	enum queue_kind queue;
	int64_t active_time, active_until;
	int64_t charge_at; // In QUEUE_STILL.

	struct schedstat before, latest; // When we came, and at the last visit.
	int64_t visited_at;
	int64_t spared_until; // Its visit as a holder stands for its own in that round.
	int64_t blocked_charged, runnable_charged;
	int64_t blocked_pending; // Known to have been spent at `frames`.
	int64_t runnable_pending;
	int64_t throttled_pending; // Part of that.
	int64_t progressed_at;     // The last visit at which it was not held back.

	// Its last CPU sample.
	int64_t ran_at;
	uint32_t ran_stack, ran_in_batch;
	struct labels *ran_labels;

	// Where it was last seen blocked.
	VEC(struct frame) frames;
	struct labels *labels;
	int64_t captured_at;
	struct blocked_call call;
	enum thread_state state;
	int64_t blocked_at;
	unsigned visits_since;
	bool is_blocked;     // As far as we know, it still is.
	bool is_provisional; // `state` or `labels` may be wrong, so each visit reads them again.
	size_t copy_size;
};

struct process_wall {
	bool hides_stacks; // We may not read where its threads wait.
	bool has_still_threads;
};

static void dequeue(struct waiter *waiter)
{
	TAILQ_REMOVE(&waiter->all->queues[waiter->queue].waiters, waiter, link);
	waiter->all->queues[waiter->queue].count--;
}

static void enqueue(struct waiter *waiter, enum queue_kind kind)
{
	waiter->queue = kind;
	TAILQ_INSERT_TAIL(&waiter->all->queues[kind].waiters, waiter, link);
	waiter->all->queues[kind].count++;
	if (kind != QUEUE_STILL)
		return;
	state_of(waiter->thread->process, wall)->has_still_threads = true;
	waiter->charge_at =
		waiter->thread->process->tasks->now +
		MAX(PENDING_MAX, (int64_t)waiter->all->queues[kind].count * STILL_CHARGE_GAP);
}

struct thread *queue_first(const struct queue *queue)
{
	return TAILQ_FIRST(&queue->waiters)->thread;
}

// It has just done something.
static void note_activity(struct waiter *waiter, int64_t now)
{
	waiter->active_time = now > waiter->active_until + ACTIVE_TIME_MAX
				      ? ACTIVE_TIME_MIN
				      : 8 * waiter->active_time;
	waiter->active_time =
		waiter->active_time < ACTIVE_TIME_MIN ? ACTIVE_TIME_MIN : waiter->active_time;
	waiter->active_time =
		waiter->active_time < ACTIVE_TIME_MAX ? waiter->active_time : ACTIVE_TIME_MAX;
	waiter->active_until = now + waiter->active_time;
}

// A lock's holder may be in another process, and move meanwhile.
static bool is_still(const struct waiter *waiter)
{
	const struct process *process = waiter->thread->process;

	return !process->activity.reviews_left && process->threads.count >= STILL_THREADS_MIN &&
	       waiter->is_blocked && !waiter->is_provisional && !blame_lock(waiter->thread);
}

static enum queue_kind next_queue(const struct waiter *waiter, int64_t now)
{
	bool is_first_thread = waiter->thread->tid == waiter->thread->process->pid;
	bool is_recent = now < waiter->active_until;
	size_t active = waiter->all->queues[QUEUE_ACTIVE].count;

	if (labels_have_span(waiter->thread->labels))
		return QUEUE_IN_SPAN;
	if ((is_recent && waiter->active_time > ACTIVE_TIME_MAX / 2) ||
	    active < (is_first_thread ? 4 * ACTIVE_KEPT : ACTIVE_KEPT))
		return QUEUE_ACTIVE;
	if (is_recent)
		return QUEUE_RECENT;
	return is_still(waiter) ? QUEUE_STILL : QUEUE_IDLE;
}

void waiter_create(struct waiters *all, struct thread *thread)
{
	thread->waiter = xcalloc(1, sizeof(*thread->waiter));
	*thread->waiter = (struct waiter){ all, thread, .call_fd = -1, .blocked_at = thread->born };
	enqueue(thread->waiter, QUEUE_RECENT);
}

void waiters_note_exec(struct process *process)
{
	state_of(process, wall)->hides_stacks = false;
}

static void charge_wall(struct thread *thread, struct labels *labels, struct charge charge)
{
	charge_tally(thread->process, thread, labels, MEASURE_BIT(MEASURE_WALL), charge);
}

void waiter_open(struct thread *thread)
{
	if (thread->waiter && thread_read_schedstat(thread, &thread->waiter->before))
		thread->waiter->latest = thread->waiter->before;
}

static uint32_t blocked_stack(const struct waiter *waiter)
{
	return batch_stack(thread_batch(waiter->thread), 0, waiter->frames.items,
			   waiter->frames.count);
}

static void add_blocked(struct waiter *waiter, int64_t weight)
{
	waiter->blocked_pending += weight;
	blame_add(waiter->thread, weight);
}

static void charge_blocked(struct waiter *waiter, int64_t more, int64_t time)
{
	struct thread *thread = waiter->thread;
	struct batch *batch = thread_batch(thread);
	int64_t weight = waiter->blocked_pending + more;
	size_t index = batch->tallies.count;

	if (weight <= 0)
		return;
	charge_wall(thread, waiter->labels,
		    (struct charge){ time, weight, blocked_stack(waiter), waiter->state });
	if (blame_lock(thread) && index < batch->tallies.count)
		batch->tallies.items[index].subject =
			subject_in_batch(blame_lock(thread)->subject, batch);
	if (more)
		blame_add_late(thread, more, time);
	waiter->blocked_charged += weight;
	waiter->blocked_pending = 0;
}

// It was where we last saw it for as long as the clock of its process has been seen to stand.
static void add_still_time(struct waiter *waiter)
{
	int64_t until = waiter->thread->process->activity.idle_at;

	if (waiter->queue != QUEUE_STILL || !waiter->is_blocked || until <= waiter->visited_at)
		return;
	add_blocked(waiter, until - waiter->visited_at);
	blame_note_turns(waiter->thread, 0, waiter->visited_at, until);
	waiter->visited_at = waiter->blocked_at = until;
}

void waiters_charge_still(struct waiters *all, int64_t now)
{
	struct waiter *waiter;

	while ((waiter = TAILQ_FIRST(&all->queues[QUEUE_STILL].waiters)) &&
	       waiter->charge_at <= now) {
		add_still_time(waiter);
		charge_blocked(waiter, 0, waiter->blocked_at);
		dequeue(waiter);
		enqueue(waiter, QUEUE_STILL);
	}
}

void waiters_note_active(struct process *process)
{
	if (!process->wall || !process->wall->has_still_threads)
		return;
	process->wall->has_still_threads = false;
	table_each(slot, &process->threads) {
		struct waiter *waiter = ((struct thread *)slot->pointer)->waiter;

		if (!waiter || waiter->queue != QUEUE_STILL)
			continue;
		add_still_time(waiter);
		dequeue(waiter);
		enqueue(waiter, QUEUE_IDLE);
	}
}

static void charge_runnable(struct waiter *waiter, uint32_t stack, struct labels *labels,
			    int64_t time)
{
	struct thread *thread = waiter->thread;
	int64_t queued = waiter->runnable_pending - waiter->throttled_pending;

	charge_wall(thread, labels,
		    (struct charge){ time - queued, waiter->throttled_pending, stack,
				     STATE_THROTTLED });
	charge_wall(thread, labels, (struct charge){ time, queued, stack, STATE_RUNNABLE });
	waiter->runnable_charged += waiter->runnable_pending;
	waiter->runnable_pending = waiter->throttled_pending = 0;
}

static void forget_frames(struct waiter *waiter)
{
	vec_each(frame, &waiter->frames)
		binary_unref(frame->binary);
	waiter->frames.count = 0;
	labels_unref(waiter->labels);
	waiter->labels = NULL;
}

// What the scheduler's sums, as last read, leave over up to `time`: blocked time that no visit saw.
static int64_t unseen_until(const struct waiter *waiter, int64_t time)
{
	return time - waiter->thread->born - (waiter->latest.running - waiter->before.running) -
	       waiter->blocked_charged - waiter->blocked_pending - waiter->runnable_charged -
	       waiter->runnable_pending;
}

// Whether it was seen blocked so lately that unseen time can go to that place.
static bool blocked_lately(const struct waiter *waiter)
{
	return waiter->frames.count && waiter->visits_since <= 4 * UNSEEN_GAPS;
}

void waiter_end(struct thread *thread, int64_t time)
{
	struct waiter *waiter = thread->waiter;

	if (!waiter)
		return;
	int64_t left = time - thread->born - thread->cpu.charged - waiter->blocked_charged -
		       waiter->blocked_pending - waiter->runnable_charged;
	int64_t since_seen = waiter->is_blocked       ? time - waiter->visited_at
			     : blocked_lately(waiter) ? unseen_until(waiter, waiter->visited_at)
						      : 0;
	int64_t still_blocked = left < since_seen ? left : since_seen;

	still_blocked = still_blocked < 0 ? 0 : still_blocked;
	charge_blocked(waiter, still_blocked, time);
	if (left > still_blocked)
		charge_wall(thread, thread->labels,
			    (struct charge){ time, left - still_blocked,
					     charge_marked_stack(thread, MARK_UNSAMPLED),
					     STATE_UNKNOWN });
	blame_end_thread(thread, time);
	dequeue(waiter);
	forget_frames(waiter);
	vec_free(&waiter->frames);
	labels_unref(waiter->ran_labels);
	if (waiter->call_fd >= 0)
		close(waiter->call_fd);
	free(waiter);
	thread->waiter = NULL;
}

void waiter_note_running(struct thread *thread, int64_t time, uint32_t stack, struct labels *labels)
{
	struct waiter *waiter = thread->waiter;

	if (!waiter)
		return;
	running_note_sample(thread, time, stack);
	waiter->ran_at = time;
	waiter->ran_stack = stack;
	labels_replace(&waiter->ran_labels, labels);
	waiter->ran_in_batch = thread->process->output->batch->serial;
	if (time < waiter->visited_at)
		return;
	add_still_time(waiter);
	waiter->is_blocked = false;
	note_activity(waiter, time);
	// A thread waits for a core at the stack where it goes on running.
	if (waiter->runnable_pending > waiter->all->period)
		charge_runnable(waiter, stack, labels, time);
	if (waiter->queue > QUEUE_ACTIVE) {
		dequeue(waiter);
		enqueue(waiter, QUEUE_ACTIVE);
	}
}

void waiter_note_labels(struct thread *thread, int64_t time)
{
	struct waiter *waiter = thread->waiter;

	if (!waiter)
		return;
	// The change was on its way to us while we looked at where the thread had blocked after it.
	if (time < waiter->captured_at)
		labels_replace(&waiter->labels, thread->labels);
	if (labels_have_span(thread->labels) && waiter->queue != QUEUE_IN_SPAN) {
		dequeue(waiter);
		enqueue(waiter, QUEUE_IN_SPAN);
	}
}

void waiters_look_again(struct process *process)
{
	waiters_note_active(process);
	table_each(slot, &process->threads) {
		struct waiter *waiter = ((struct thread *)slot->pointer)->waiter;

		if (!waiter)
			continue;
		if (blame_lock(waiter->thread)) // Its holder has been charged for it.
			waiter_flush(waiter->thread);
		blame_add(waiter->thread, -waiter->blocked_pending);
		blame_start_wait(waiter->thread, NULL, STATE_UNKNOWN, process->tasks->now);
		forget_frames(waiter);
		waiter->blocked_pending = 0; // The next visit finds it unexplained.
		waiter->is_blocked = false;
	}
}

void waiter_flush(struct thread *thread)
{
	if (thread->waiter)
		charge_blocked(thread->waiter, 0, thread->waiter->blocked_at);
}

// The stack is empty if the thread is not blocked.
static struct unwound_stack capture(struct waiter *waiter)
{
	struct thread *thread = waiter->thread;
	struct process *process = thread->process;
	struct capture how = { .account = &waiter->latest, .copy_size = &waiter->copy_size };
	int *kept_fd = waiter->queue == QUEUE_ACTIVE ? &waiter->call_fd : NULL;
	int err = state_of(process, wall)->hides_stacks
			  ? -EAGAIN
			  : blocked_read_call(process->pid, thread->tid, kept_fd, &waiter->call);

	if ((err == -EACCES || err == -EPERM) && clock_now() > thread->born + TRACING_GRACE) {
		process->wall->hides_stacks = true;
		batch_note(thread_batch(thread),
			   "The waiting time of %s shows as [unsampled], because it may not be "
			   "traced; root can see it.",
			   process->name);
	}
	struct unwound_stack unwound =
		err ? (struct unwound_stack){ 0 } : capture_blocked(thread, &waiter->call, &how);

	if (unwound.count) {
		thread_batch(thread)->stats.samples++;
		thread_batch(thread)->stats.wall_samples++;
		thread_batch(thread)->stats.truncated += unwound.end != UNWIND_ROOT;
		waiter->captured_at = how.copied_at;
		waiter->is_provisional = unwound.is_provisional;
	}
	return unwound;
}

static void capture_again(struct waiter *waiter)
{
	struct unwound_stack stack = capture(waiter);

	if (!stack.count)
		return;
	waiter->state = stack.state ?: waiter->state;
	labels_replace(&waiter->labels, stack.labels);
}

static void charge_unexplained(struct waiter *waiter, int64_t weight, int64_t time)
{
	if (weight <= 0)
		return;
	charge_wall(waiter->thread, waiter->thread->labels,
		    (struct charge){ time, weight,
				     charge_marked_stack(waiter->thread, MARK_UNSAMPLED),
				     STATE_UNKNOWN });
	waiter->blocked_charged += weight;
}

// A thread that blocks has waited for a core before that: where it last ran, or where it was woken.
static void charge_runnable_before_blocking(struct waiter *waiter, int64_t time)
{
	struct thread *thread = waiter->thread;

	if (waiter->ran_at > waiter->blocked_at &&
	    waiter->ran_in_batch == thread_batch(thread)->serial)
		charge_runnable(waiter, waiter->ran_stack, waiter->ran_labels, time);
	else if (waiter->ran_at <= waiter->blocked_at && waiter->frames.count)
		charge_runnable(waiter, blocked_stack(waiter), waiter->labels, time);
	else
		charge_runnable(waiter, charge_marked_stack(thread, MARK_UNSAMPLED), thread->labels,
				time);
}

// The thread has blocked anew. The blocked time that no visit saw lies around the last place and
// this one, so they share it. Far more than the visits can have missed is not sleep at all, but
// time that a hypervisor kept the thread from its core.
static void move_to(struct waiter *waiter, const struct unwound_stack *stack, int64_t now)
{
	int64_t unseen = unseen_until(waiter, now);
	int64_t credible = UNSEEN_GAPS * ((now - waiter->blocked_at) / waiter->visits_since);

	if (unseen > credible) {
		waiter->runnable_pending += unseen - credible;
		unseen = credible;
	}
	int64_t earlier = waiter->frames.count && unseen > 0 ? unseen / 2 : 0;

	// It cannot have been here since before it was last seen to run.
	if (waiter->ran_at > waiter->blocked_at && unseen - earlier > now - waiter->ran_at)
		earlier = unseen - (now - waiter->ran_at);
	if (waiter->frames.count)
		charge_blocked(waiter, earlier, waiter->blocked_at + earlier);
	else
		charge_unexplained(waiter, earlier, waiter->ran_at);
	if (waiter->runnable_pending)
		charge_runnable_before_blocking(waiter, now - (unseen > 0 ? unseen - earlier : 0));
	forget_frames(waiter);
	for (size_t i = 0; i < stack->count; i++) {
		binary_ref(stack->frames[i].binary);
		vec_push(&waiter->frames, stack->frames[i]);
	}
	struct lock *lock =
		waiter->all->finds_locks ? lock_awaited_by(waiter->thread, &waiter->call) : NULL;

	waiter->state = lock_state(lock, stack->state);
	waiter->labels = labels_ref(stack->labels);
	waiter->blocked_pending = 0;
	blame_start_wait(waiter->thread, lock, waiter->state, now);
	add_blocked(waiter, unseen > 0 ? unseen - earlier : 0);
}

// Another thread has made it wait for the interpreter's lock, about `since` ago.
static void switch_to_lock(struct waiter *waiter, int64_t since, int64_t now)
{
	struct thread *thread = waiter->thread;

	add_blocked(waiter, -since);
	charge_blocked(waiter, 0, now - since);
	waiter->state = STATE_INTERPRETER_LOCK;
	blame_start_wait(thread,
			 waiter->all->finds_locks ? lock_of_runtime(thread, &waiter->call) : NULL,
			 waiter->state, now);
	add_blocked(waiter, since);
}

static void add_runnable(struct waiter *waiter, const struct schedstat *stat, int64_t now)
{
	int64_t more = stat->runnable - waiter->latest.runnable;

	if (stat->turns == waiter->latest.turns && stat->running == waiter->latest.running && !more)
		return;
	int64_t since =
		MAX(waiter->progressed_at ?: waiter->thread->born, waiter->visited_at - more);

	waiter->runnable_pending += more;
	waiter->throttled_pending +=
		throttling_share(&waiter->all->throttling, waiter->thread, more, since, now);
	waiter->progressed_at = now;
}

static void visit(struct waiter *waiter, int64_t now)
{
	const struct stack_hooks *hooks = waiter->thread->process->stack_hooks;
	struct schedstat stat;

	if (!thread_read_schedstat(waiter->thread, &stat))
		return;
	uint64_t turns = stat.turns - waiter->latest.turns;

	add_still_time(waiter);
	waiter->visits_since++;
	// A thread that has not run has the stack that it had.
	if (waiter->is_blocked && stat.turns == waiter->latest.turns) {
		if (waiter->is_provisional)
			capture_again(waiter);
		add_blocked(waiter, now - waiter->visited_at);
		if (waiter->state != STATE_INTERPRETER_LOCK && hooks &&
		    hooks->awaits_lock(waiter->thread))
			switch_to_lock(waiter, (now - waiter->visited_at) / 2, now);
	} else {
		waiter->all->moved_at = now;
		if (waiter->visited_at && stat.turns != waiter->latest.turns)
			note_activity(waiter, now);
		add_runnable(waiter, &stat, now);
		waiter->latest = stat;
		struct unwound_stack stack = capture(waiter);

		waiter->is_blocked = stack.count;
		if (stack.count)
			move_to(waiter, &stack, now);
	}
	if (waiter->is_blocked)
		blame_note_turns(waiter->thread, turns, waiter->visited_at ?: waiter->thread->born,
				 now);
	waiter->visited_at = now;
	if (waiter->is_blocked) {
		waiter->blocked_at = now;
		waiter->visits_since = 0;
	}
	if (waiter->blocked_pending >= PENDING_MAX || !waiter->is_blocked)
		charge_blocked(waiter, 0, waiter->blocked_at);
}

// If it waits for a lock, this sees where the holder is.
static void visit_holder(struct waiter *waiter, unsigned depth) // NOLINT(misc-no-recursion)
{
	for (int looks = 0; waiter->is_blocked && looks < LOOKS_MAX; looks++) {
		int64_t fresh_from;
		struct thread *holder = blame_look(waiter->thread, &fresh_from);

		if (!holder)
			return;
		struct waiter *its = holder->waiter;

		// One that was last seen waiting for this very lock has moved since.
		bool has_moved =
			its->is_blocked && blame_lock(holder) == blame_lock(waiter->thread);

		if (its != waiter && (has_moved || its->visited_at < fresh_from)) {
			visit(its, clock_now());
			its->spared_until = its->visited_at + ROUND_MAX;
			if (depth < CHAIN_MAX)
				visit_holder(its, depth + 1);
		}
		struct blocked_place place = { its->frames.items, its->frames.count, its->state,
					       its->labels, its->captured_at };

		if (blame_holder(waiter->thread, holder, its->is_blocked ? &place : NULL,
				 &its->latest, waiter->all->period))
			return;
	}
}

void waiter_visit(struct thread *thread, bool requeues, int64_t now)
{
	if (!thread->waiter)
		return;
	if (!requeues || now > thread->waiter->spared_until) {
		visit(thread->waiter, now);
		visit_holder(thread->waiter, 0);
	}
	running_review(thread, &thread->waiter->latest, now);
	if (requeues) {
		dequeue(thread->waiter);
		enqueue(thread->waiter, next_queue(thread->waiter, now));
	}
}

// For a thread that is not blocked, no visit has yet explained the time since it last was.
void waiter_settle(struct thread *thread)
{
	struct waiter *waiter = thread->waiter;
	int64_t time = thread->process->tasks->now;

	if (!waiter)
		return;
	running_give_up(thread);
	charge_blocked(waiter, 0, time);
	if (waiter->is_blocked)
		return;
	if (waiter->runnable_pending > RUNNABLE_CARRIED * waiter->all->period)
		charge_runnable(waiter, charge_marked_stack(thread, MARK_UNSAMPLED), thread->labels,
				time);
	int64_t unseen = waiter->visited_at - thread->born - thread->cpu.charged -
			 waiter->blocked_charged - waiter->runnable_charged -
			 waiter->runnable_pending;

	if (blocked_lately(waiter))
		charge_blocked(waiter, unseen, time);
	else
		charge_unexplained(waiter, unseen, time);
}
