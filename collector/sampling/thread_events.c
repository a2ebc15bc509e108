// An inherited copy of an event cannot be ended by itself: it goes when the original is closed. So
// originals are counted, and when some users of one have moved to their agents, the rest get
// others.
//
// A thread that lives for less than a period is never sampled. The creator of such threads gets a
// faster event for a fifth of each second, a burst, which they inherit. At a low rate, even a few
// such threads can be all of a service's work. They get a slow burst, which lasts for as long as it
// takes no more samples than one busy thread would.
#include "collector/sampling/thread_events.h"

#include "collector/os/procfs.h"
#include "collector/sampling/event_quota.h"
#include "common/base/clock.h"

#include <errno.h>
#include <sys/param.h>

#define SYSTEM_PERIOD_MIN (4139 * MICROSECOND) // In step with neither the tick nor a round rate.
// A fork that was under way when an event was opened is reported later, but did not inherit it.
#define INHERITANCE_DOUBT (5 * MILLISECOND)
#define YOUNG_PERIODS 8 // Of CPU time. A thread that ends sooner is not worth an event of its own.
#define YOUNG_AGE (100 * MILLISECOND)
#define SHORT_LIFE_PERIODS 20
#define OFFSPRING_SPAN SECOND // After a short life, its creator keeps an event to hand down.
#define RENEWED_USERS_MAX 16
#define SPARE_RINGS 8
#define SPARE_EVENTS_MAX 2048
#define SPARES_AT_ONCE 32 // While samples come. Opening a thousand would outlast the rings.
#define BURST_OFFSPRING 8
#define BURST_LIFE_PERIODS 4
#define BURST_LENGTH (200 * MILLISECOND)
#define BURST_PERIOD (173 * MICROSECOND)
#define SLOW_BURST_OFFSPRING 3
#define SLOW_BURST_SPAN (300 * SECOND)
#define SLOW_BURST_LENGTH (30 * SECOND)
#define SLOW_BURST_PERIOD (499 * MICROSECOND)
#define SLOW_BURST_FROM_PERIOD (4 * MILLISECOND)

struct thread_events {
	struct capabilities capabilities;
	int64_t period;
	enum perf_reach reach;
	struct event_sets *sets;
	struct event_quota quota; // For PERF_THREAD.
	size_t spares_left;       // In this review.
	struct perf_event_set *burst;
	uint32_t burst_serial;
	int64_t burst_allowed_at, slow_burst_allowed_at, burst_samples;
	bool is_slow_burst;
	bool is_full_rate, has_room; // The second, under the limit on overhead.
};

struct output_events {
	struct perf_event_set *system; // NULL in an output that shares another's.
	bool covers_system;
};

struct process_sampler {
	enum sampler kind;
	bool needs_review, was_unwatched;
};

struct offspring_count {
	int64_t since;
	unsigned count;
};

struct thread_sampler {
	struct perf_event_set *event_set; // The kernel engine's, its own or inherited.
	int64_t keeps_set_until;          // Beside its signal event, for its offspring to inherit.
	uint32_t burst;
	int creator_pid, creator_tid;
	struct offspring_count for_burst, for_slow_burst; // Of those that lived briefly.
};

enum sampler process_sampler(const struct process *process)
{
	return process->sampler ? process->sampler->kind : SAMPLER_AWAITED;
}

void process_set_sampler(struct process *process, enum sampler sampler)
{
	*state_of(process, sampler) = (struct process_sampler){ sampler, .needs_review = true };
}

bool thread_events_need_review(const struct process *process)
{
	return process->sampler->needs_review;
}

void thread_events_request_review(struct process *process)
{
	process->sampler->needs_review = true;
}

bool thread_is_sampled_by_kernel(const struct thread *thread)
{
	return thread->sampler->event_set;
}

bool thread_is_sampled_by_agent(const struct thread *thread)
{
	const struct process *process = thread->process;

	return thread_is_signalled(thread) ||
	       (process_sampler(process) == SAMPLER_AGENT && process->agent &&
		process->agent->trigger == TRIGGER_TIMER && thread->signal_stack);
}

static struct perf_subject subject_of(const struct thread_events *events,
				      const struct thread *thread)
{
	return (struct perf_subject){ events->reach, thread->tid, thread->process->is_our_child };
}

struct thread_events *thread_events_create(struct capabilities capabilities, int64_t period)
{
	struct thread_events *events = xcalloc(1, sizeof(*events));
	size_t cpus = MAX(capabilities.cpu_count, 1);

	*events = (struct thread_events){ capabilities,         period,
					  PERF_THREAD_AND_TREE, event_sets_create(capabilities),
					  .is_full_rate = true, .has_room = true };
	event_quota_init(&events->quota,
			 has_many_cpus(capabilities)
				 ? SPARE_RINGS
				 : MIN(descriptor_limit() / 4, SPARE_EVENTS_MAX) / cpus,
			 period);
	return events;
}

void thread_events_destroy(struct thread_events *events)
{
	event_sets_close(events->sets, events->burst);
	event_sets_destroy(events->sets);
	free(events);
}

struct event_sets *thread_events_sets(const struct thread_events *events)
{
	return events->sets;
}

bool thread_events_have_perf(const struct thread_events *events)
{
	return !events->capabilities.perf_refusal;
}

enum perf_reach thread_events_reach(const struct thread_events *events)
{
	return events->reach;
}

void thread_events_set_full_rate(struct thread_events *events, bool is_full_rate, bool has_room)
{
	events->is_full_rate = is_full_rate;
	events->has_room = has_room;
}

// If this fails, that time is marked [kernel].
void thread_events_sample_system(struct thread_events *events, struct process *command)
{
	struct output_events *own = state_of(command->output, events);
	int64_t period = MAX(events->period + events->period / 29, SYSTEM_PERIOD_MIN);

	own->covers_system = events->capabilities.may_see_kernel &&
			     !event_sets_open(events->sets, PERF_SAMPLE_KERNEL,
					      subject_of(events, process_any_thread(command)),
					      period, &own->system);
}

bool thread_events_cover_system(struct output *output)
{
	return state_of(output, events)->covers_system;
}

void thread_events_share_system(struct output *from, struct output *to)
{
	state_of(to, events)->covers_system = thread_events_cover_system(from);
}

void thread_events_end_output(struct thread_events *events, struct output *output)
{
	event_sets_close(events->sets, state_of(output, events)->system);
}

static int open_for_thread(struct thread_events *events, const struct thread *thread,
			   int64_t period, struct perf_event_set **ret)
{
	return thread_is_gone(thread) ? -ESRCH
				      : event_sets_open(events->sets, PERF_SAMPLE_BOTH,
							subject_of(events, thread), period, ret);
}

static void assign_event_set(struct thread_events *events, struct thread *thread,
			     struct perf_event_set *event_set)
{
	if (event_set)
		event_set->users++;
	event_quota_note_closed(&events->quota, thread);
	if (thread->sampler->event_set && !--thread->sampler->event_set->users)
		event_sets_close(events->sets, thread->sampler->event_set);
	thread->sampler->event_set = event_set;
}

void thread_events_stop_signals(struct thread_events *events, struct process *process)
{
	signal_events_stop(events->sets, process);
	process->sampler->needs_review = true;
}

void thread_events_stop_kernel(struct thread_events *events, struct process *process)
{
	table_each(slot, &process->threads)
		assign_event_set(events, slot->pointer, NULL);
}

void thread_events_set_reach(struct thread_events *events, struct tasks *tasks,
			     enum perf_reach reach)
{
	events->reach = reach;
	thread_events_end_burst(events, INT64_MAX);
	table_each(slot, &tasks->processes) {
		struct process *process = slot->pointer;

		thread_events_stop_kernel(events, process);
		thread_events_request_review(process);
	}
}

void thread_events_note_time(struct thread_events *events, struct thread *thread, int64_t running)
{
	if (events->reach != PERF_THREAD)
		return;
	event_quota_note_time(&events->quota, thread, running);
	thread->process->sampler->needs_review |= event_quota_is_needed(thread);
}

void thread_events_note_running(struct thread_events *events, struct thread *thread)
{
	if (events->reach == PERF_THREAD)
		event_quota_note_running(&events->quota, thread);
}

bool thread_events_take_unwatched(const struct thread_events *events, struct process *process)
{
	bool was_unwatched = process->sampler->was_unwatched;

	process->sampler->was_unwatched = false;
	return events->reach == PERF_THREAD && (was_unwatched || !events->is_full_rate);
}

void thread_events_note_exec(struct thread_events *events, struct process *process)
{
	thread_events_stop_signals(events, process);
	signal_events_note_exec(process);
}

static bool accepts_signals(const struct process *process)
{
	return process->sampler->kind == SAMPLER_AGENT && signal_events_are_accepted(process);
}

static bool is_young(const struct thread_events *events, const struct thread *thread)
{
	return thread->process->tasks->now - thread->born < YOUNG_AGE &&
	       thread->cpu.charged < YOUNG_PERIODS * events->period;
}

static bool wants_signal(const struct thread_events *events, const struct thread *thread)
{
	// A runtime's frames can be read only in the handler.
	return signal_event_is_possible(thread) &&
	       (!thread->sampler->event_set || !is_young(events, thread) ||
		thread->process->agent->shared->times_calls);
}

static void start_signals(struct thread_events *events, struct process *process)
{
	thread_list wanting = { 0 };

	table_each(slot, &process->threads)
		if (wants_signal(events, slot->pointer))
			vec_push(&wanting, slot->pointer);
	signal_events_start(events->sets, events->period, process, &wanting);
	vec_free(&wanting);
}

static bool wants_event_set(const struct thread_events *events, const struct thread *thread)
{
	enum sampler sampler = thread->process->sampler->kind;

	if (perf_is_per_cpu(events->reach))
		return false;
	if (sampler == SAMPLER_KERNEL)
		return true;
	return sampler != SAMPLER_NONE && events->capabilities.trigger == TRIGGER_PERF &&
	       (!thread_is_signalled(thread) ||
		thread->process->tasks->now < thread->sampler->keeps_set_until);
}

static int give_own_set(struct thread_events *events, struct thread *thread)
{
	struct perf_event_set *event_set;
	struct thread *loser;

	while (event_quota_grants(&events->quota, thread, &loser)) {
		if (!event_quota_is_needed(thread) && !events->spares_left) {
			thread->process->sampler->needs_review = true;
			return 0;
		}
		events->spares_left -= !event_quota_is_needed(thread);
		if (loser)
			assign_event_set(events, loser, NULL);
		int err = open_for_thread(events, thread, events->period, &event_set);

		if (!err) {
			assign_event_set(events, thread, event_set);
			event_quota_note_opened(&events->quota, thread);
			thread->process->sampler->was_unwatched = true;
		}
		if ((err != -EMFILE && err != -ENOMEM) || !events->quota.count)
			return err == -ESRCH ? 0 : err;
		event_quota_note_full(&events->quota, thread->process->tasks->now);
	}
	if (event_quota_is_needed(thread))
		batch_note(
			thread_batch(thread),
			"Some threads' CPU time shows as [unsampled], because there was no room "
			"for a perf event on each busy one; raise 'ulimit -Hn' and 'ulimit -l'.");
	return 0;
}

static int review_event_set(struct thread_events *events, struct thread *thread)
{
	struct perf_event_set *old = thread->sampler->event_set, *renewed;

	if (!wants_event_set(events, thread)) {
		if (old && thread_is_signalled(thread)) {
			old->has_idle_copies = true;
			assign_event_set(events, thread, NULL);
		}
		return 0;
	}
	if (events->reach == PERF_THREAD)
		return old ? 0 : give_own_set(events, thread);
	if (old && (!old->has_idle_copies || old->users > RENEWED_USERS_MAX ||
		    thread->process->tasks->now - MAX(old->since, thread->born) < YOUNG_AGE))
		return 0;
	int err = open_for_thread(events, thread, events->period, &renewed);

	if (!err)
		assign_event_set(events, thread, renewed);
	return old || err == -ESRCH ? 0 : err;
}

int thread_events_review(struct thread_events *events, struct process *process)
{
	int err = 0;

	process->sampler->needs_review = false;
	events->spares_left = process->cpu.charged ? SPARES_AT_ONCE : SIZE_MAX;
	if (accepts_signals(process))
		start_signals(events, process);
	table_each(slot, &process->threads) {
		struct thread *thread = slot->pointer;

		signal_event_check(events->sets, events->period, events->is_full_rate, thread);
		err = err ?: review_event_set(events, thread);
	}
	return err;
}

void thread_events_start(struct thread_events *events, struct thread *thread,
			 struct thread *creator)
{
	const struct perf_event_set *burst = events->burst;

	state_of(thread, sampler);

	if (creator && events->reach == PERF_THREAD)
		event_quota_note_running(&events->quota, thread);
	else if (creator && creator->sampler->event_set &&
		 (creator->sampler->event_set->subject.from_exec ||
		  thread->born - creator->sampler->event_set->since > INHERITANCE_DOUBT))
		assign_event_set(events, thread, creator->sampler->event_set);
	if (creator && burst && thread->born > burst->since)
		thread->sampler->burst = creator->sampler->burst;
	if (creator) {
		thread->sampler->creator_pid = creator->process->pid;
		thread->sampler->creator_tid = creator->tid;
	}
	thread->process->sampler->needs_review |= !thread->sampler->event_set;
}

static unsigned count_offspring(struct offspring_count *offspring, int64_t time, int64_t span)
{
	if (time - offspring->since > span)
		*offspring = (struct offspring_count){ time, 0 };
	return ++offspring->count;
}

static void consider_burst(struct thread_events *events, struct thread *creator, int64_t time)
{
	struct thread_sampler *own = creator->sampler;
	unsigned lately = count_offspring(&own->for_burst, time, BURST_LENGTH);
	unsigned in_all = count_offspring(&own->for_slow_burst, time, SLOW_BURST_SPAN);
	bool are_many = lately >= BURST_OFFSPRING && time >= events->burst_allowed_at;
	bool are_some = in_all >= SLOW_BURST_OFFSPRING && time >= events->slow_burst_allowed_at &&
			events->period >= SLOW_BURST_FROM_PERIOD;

	if (!events->has_room ||
	    (events->burst ? !are_many || !events->is_slow_burst : !are_many && !are_some))
		return;
	thread_events_end_burst(events, INT64_MAX);
	if (are_many)
		events->burst_allowed_at = time + SECOND;
	events->slow_burst_allowed_at = time + (are_many ? 2 : 1) * SECOND;
	events->burst_samples = 0;
	events->is_slow_burst = !are_many;
	if (!open_for_thread(events, creator, are_many ? BURST_PERIOD : SLOW_BURST_PERIOD,
			     &events->burst))
		own->burst = ++events->burst_serial;
}

static void note_short_life(struct thread_events *events, const struct thread *ended, int64_t time)
{
	struct process *process = tasks_find(ended->process->tasks, ended->sampler->creator_pid);
	struct thread *creator =
		process ? process_thread(process, ended->sampler->creator_tid) : NULL;
	int64_t life = time - ended->born;

	if (!creator || !perf_is_inherited(events->reach) || life < BURST_PERIOD ||
	    life > SHORT_LIFE_PERIODS * events->period)
		return;
	creator->sampler->keeps_set_until = time + OFFSPRING_SPAN;
	process->sampler->needs_review |= !creator->sampler->event_set;
	if (ended->sampler->event_set && ended->cpu.charged < BURST_LIFE_PERIODS * events->period &&
	    events->period >= 2 * BURST_PERIOD)
		consider_burst(events, creator, time);
}

void thread_events_end(struct thread_events *events, struct thread *thread, int64_t time)
{
	if (time < thread->process->tasks->now)
		note_short_life(events, thread, time);
	signal_event_stop(events->sets, thread);
	assign_event_set(events, thread, NULL);
}

static bool is_burst_over(const struct thread_events *events, int64_t age)
{
	if (!events->is_slow_burst)
		return age > BURST_LENGTH;
	return age > SLOW_BURST_LENGTH || !events->has_room ||
	       events->burst_samples * events->period > age + SECOND;
}

void thread_events_end_burst(struct thread_events *events, int64_t now)
{
	if (events->burst && is_burst_over(events, now - events->burst->since)) {
		event_sets_close(events->sets, events->burst);
		events->burst = NULL;
	}
}

struct perf_event_set *thread_events_source(const struct thread_events *events,
					    const struct thread *thread,
					    const struct task_event *event)
{
	if (event->agent)
		return event->sample.used ? NULL : thread_signal_event(thread);
	return event_sets_find(events->sets, event->sample.perf_id);
}

static int64_t weigh_agents(const struct thread_events *events, struct thread *thread,
			    const struct task_event *event)
{
	const struct perf_event_set *kernels = thread->sampler->event_set;

	if (event->agent->trigger != TRIGGER_TIMER)
		return signal_event_weigh(events->sets, thread, event);
	return !kernels || event->time < kernels->since ? event->sample.weight : 0;
}

static bool counts(struct thread_events *events, struct thread *thread,
		   struct perf_event_set *event_set, const struct task_event *event)
{
	const struct agent *agent = thread->process->agent;
	bool has_signal =
		thread_is_signalled(thread) && event->time >= thread_signal_event(thread)->since;

	if (event_set->purpose == PERF_SAMPLE_KERNEL)
		return has_signal
			       ? !agent || !agent->shared->times_calls ||
					 !sample_is_in_call(&event->sample, thread->process->space)
			       : !thread->sampler->event_set;
	if (has_signal)
		return false;
	if (events->burst && thread->sampler->burst == events->burst_serial &&
	    event->time >= events->burst->since)
		return event_set == events->burst;
	// It was in doubt whether the thread had inherited this one.
	if (!thread->sampler->event_set && event_set->users && perf_is_inherited(events->reach) &&
	    thread->process->sampler->needs_review)
		assign_event_set(events, thread, event_set);
	return event_set == thread->sampler->event_set;
}

int64_t thread_events_weigh(struct thread_events *events, struct thread *thread,
			    const struct task_event *event)
{
	struct perf_event_set *event_set = thread_events_source(events, thread, event);

	if (event->agent)
		return weigh_agents(events, thread, event);
	if (event_set && perf_is_per_cpu(event_set->subject.reach))
		return event_sets_weigh(events->sets, event_set, event->time);
	events->burst_samples += event_set && event_set == events->burst;
	if (!event_set || !thread || !counts(events, thread, event_set, event))
		return 0;
	event_quota_note_sample(&events->quota, thread, event->time);
	thread->process->sampler->needs_review |=
		accepts_signals(thread->process) && wants_signal(events, thread);
	return event->sample.is_from_copy ? event->sample.weight
					  : event_sets_weigh(events->sets, event_set, event->time);
}
