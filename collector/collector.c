// Builds the collector's parts and runs them: wait, drain the rings in time order, and then do
// whatever else is due.
#include "collector/collector.h"

#include "collector/drain_timing.h"
#include "collector/lifecycle/dispatch.h"
#include "collector/lifecycle/execs.h"
#include "collector/lifecycle/placement.h"
#include "collector/lifecycle/polling.h"
#include "collector/modes/calls.h"
#include "collector/modes/heap/heap.h"
#include "collector/modes/resident.h"
#include "collector/os/kernel.h"
#include "collector/scopes/attached.h"
#include "collector/scopes/launched.h"
#include "collector/snapshot/take.h"
#include "collector/tasks/binaries.h"
#include "collector/tasks/cgroup_labels.h"

#define TRACK_WAKE_GAP (2 * MILLISECOND)
#define REVIEW_PERIODS 100
#define REVIEW_GAP_MIN (100 * MILLISECOND)
#define REVIEW_GAP_MAX (500 * MILLISECOND)
#define ATTACH_WAIT_MAX SECOND
#define RUNNING_SOUGHT_MAX 16
#define STALL_MIN (250 * MILLISECOND)

struct collector {
	struct collector_options options;
	int64_t period;
	struct loop *loop;
	struct loop_request connected;
	struct merge merge;

	struct agents agents;
	struct outputs outputs;
	struct tasks tasks;
	struct tracker tracker;
	struct event_sets *event_sets;
	struct wake_events *wake_events; // NULL unless wakers are recorded.
	struct counters *counters;       // NULL without --event.
	struct rate_limit *limit;
	struct runtimes runtimes;
	struct cpu_mode cpu;
	struct lifecycle lifecycle; // The other parts are here.
	struct scope_parts scope_parts;

	int64_t changed_at, drained_at, review_at, resident_at, due_at;
};

static void note_mapping(void *context, struct process *process, const struct mapping *mapping,
			 struct binary *binary)
{
	struct collector *collector = context;

	engines_note_binary(collector->lifecycle.engines, process, binary);
	runtimes_note_mapping(&collector->runtimes, process, mapping);
}

static void build_parts(struct collector *collector, struct capabilities capabilities)
{
	const struct collector_options *options = &collector->options;
	int64_t period = collector->period = options_period(options);
	struct thread_events *events = thread_events_create(capabilities, period);
	struct engines *engines = engines_create(options, capabilities, events, &collector->agents);
	struct rate_limit *limit =
		rate_limit_create(options, &collector->outputs, events, &collector->agents);
	struct accounts *accounts =
		accounts_create(period, &collector->outputs, events, engines, limit);
	struct wall *wall = options_measure(options, MEASURE_WALL)
				    ? wall_create(options->wall_hz, period,
						  options_measure(options, MEASURE_LOCK_BLAME))
				    : NULL;
	struct wakers *wakers =
		collector->wake_events ? wakers_create(collector->wake_events) : NULL;

	collector->loop = loop_create();
	tasks_init(&collector->tasks);
	collector->tasks.on_mapping = note_mapping;
	collector->tasks.context = collector;
	collector->limit = limit;
	collector->event_sets = thread_events_sets(events);
	collector->runtimes.options = options;
	collector->runtimes.readers = event_sets_readers(collector->event_sets);
	if (collector->counters)
		collector->counters->readers = collector->runtimes.readers;
	collector->cpu = (struct cpu_mode){ events, limit, accounts };
	collector->lifecycle = (struct lifecycle){
		options, &collector->tasks,  events, engines, accounts, wall, &collector->runtimes,
		wakers,  collector->counters
	};
	collector->scope_parts = (struct scope_parts){ &collector->lifecycle, capabilities,
						       &collector->tracker, &collector->agents };
	collector->drained_at = collector->tasks.busy_at = collector->tasks.now = clock_now();
}

int collector_create(const struct collector_options *options, struct collector **ret,
		     struct error *error)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	struct capabilities capabilities;
	int err =
		options_check(options, error) ?: capabilities_probe(options, &capabilities, error);

	if (!err && options_measure(options, MEASURE_WAKE_BLAME))
		err = wake_events_create(&collector->wake_events, error);
	if (!err && options->events.count)
		err = counters_create(options, capabilities, &collector->counters, error);
	if ((err = err ?: outputs_init(&collector->outputs, error))) {
		counters_destroy(collector->counters);
		wake_events_destroy(collector->wake_events);
		free(collector);
		return err;
	}
	command_raise_descriptor_limit();
	collector->options = *options;
	build_parts(collector, capabilities);
	*ret = collector;
	return 0;
}

void collector_finish(struct collector *collector)
{
	while (collector->outputs.all.count)
		collector_close(collector,
				collector->outputs.all.items[collector->outputs.all.count - 1], 0);
	loop_destroy(collector->loop);
	agents_deinit(&collector->agents);
	outputs_deinit(&collector->outputs);
	engines_destroy(collector->lifecycle.engines);
	thread_events_destroy(collector->lifecycle.events);
	tracker_deinit(&collector->tracker);
	cgroup_labels_deinit(&collector->tasks);
	tasks_deinit(&collector->tasks);
	merge_free(&collector->merge);
	wakers_destroy(collector->lifecycle.wakers);
	wake_events_destroy(collector->wake_events);
	counters_destroy(collector->counters);
	wall_destroy(collector->lifecycle.wall);
	free(collector->lifecycle.accounts);
	free(collector->limit);
	free(collector);
}

static void apply(struct collector *collector, const struct task_event *event)
{
	struct tasks *tasks = &collector->tasks;

	if (event->kind == EVENT_SAMPLES_LOST) {
		accounts_note_lost(collector->cpu.accounts, event->amount,
				   event->amount * collector->period, tasks->now);
	} else if (event->kind == EVENT_COUNTED_LOST) {
		collector->counters->lost_at = tasks->now;
		collector->outputs.general.lost_kernel_ring += (uint64_t)event->amount;
	} else if (event->kind == EVENT_WAKE) {
		wakers_apply(collector->lifecycle.wakers, tasks, event);
	} else if (event->kind == EVENT_THROTTLED) {
		event_sets_update_period_min(collector->event_sets);
		outputs_note(
			&collector->outputs,
			"The kernel throttled sampling, so some CPU time shows as [unsampled] or "
			"[kernel]; lower --hz, or raise kernel.perf_event_max_sample_rate.");
	} else if (event->kind == EVENT_TRACK_LOST) {
		tasks_plan_rescan(tasks);
		outputs_note(&collector->outputs,
			     "The collector fell behind the kernel's reports of new "
			     "processes and libraries, so some may lack names.");
	} else {
		dispatch(&collector->lifecycle, &collector->cpu, &collector->outputs, event);
	}
	if (event->kind == EVENT_FORK || event->kind == EVENT_EXEC || event->kind == EVENT_MAP)
		collector->changed_at = tasks->now;
	if (event->kind != EVENT_ACTIVE) // That also comes during a pause.
		tasks->busy_at = tasks->now;
}

// Whether the process has an agent whose rings are not in this pass, as an idle one's mostly are
// not.
static bool lacks_rings(const struct process *process)
{
	return process && process->agent && process->agent->gathered_at != process->tasks->now;
}

// An event must not overtake what its process, or the parent that forks it, has written before.
static bool awaits_earlier_records(struct collector *collector, const struct task_event *event)
{
	int pid = event->kind == EVENT_FORK ? event->start.parent_pid : event->pid;
	const struct process *process = tasks_find(&collector->tasks, pid);

	if (!lacks_rings(process))
		return false;
	merge_put_back(&collector->merge);
	agent_gather(process->agent, &collector->merge);
	return true;
}

// One pass over the rings. Returns the most bytes that one agent had waiting.
static uint64_t drain(struct collector *collector, bool wants_all)
{
	struct tasks *tasks = &collector->tasks;
	struct merge *merge = &collector->merge;
	struct task_event event;
	bool was_tracked = !tasks->rescan_reviews;

	rate_limit_begin_pass(collector->limit);
	merge_begin(merge, tasks->now = clock_now());
	uint64_t most = agents_gather(&collector->agents, merge, wants_all);

	each_active(process, tasks) {
		uint64_t waiting = process->agent ? agent_gather(process->agent, merge) : 0;

		most = MAX(most, waiting);
	}
	perf_rings_gather(collector->tracker.rings, merge);
	wake_events_gather(collector->wake_events, merge);
	counters_gather(collector->counters, merge);
	accounts_note_lost(collector->cpu.accounts, 0,
			   event_sets_gather(collector->event_sets, merge), tasks->now);
	while (merge_next(merge, &event))
		if (!awaits_earlier_records(collector, &event) &&
		    !readers_hold_back(collector->runtimes.readers, merge, &event))
			apply(collector, &event);
	event_sets_end_pass(collector->event_sets);
	int64_t full_at = perf_rings_full_at(collector->tracker.rings);

	if (full_at && was_tracked)
		tasks->tracked_until = MAX(full_at, tasks->tracked_until);
	if (full_at) // The kernel reports a loss only with its next record.
		tasks_plan_rescan(tasks);
	if (!tasks->rescan_reviews) // Nothing has been lost so far.
		tasks->tracked_until = tasks->now;
	return most;
}

// A few times a second: settles accounts, polls what perf does not report, and lets go of what has
// ended.
static void review(struct collector *collector)
{
	struct tasks *tasks = &collector->tasks;

	tracker_check_cpus(&collector->tracker, collector->cpu.events, tasks);
	binaries_close_unused(tasks->binaries, tasks->now);
	tasks_poll_idle(tasks);
	each_active(process, tasks)
		if (!process->ended && !lacks_rings(process))
			accounts_review(collector->cpu.accounts, process, false);
	vec_each(output, &collector->outputs.all)
		if ((*output)->scope && (*output)->scope->review)
			(*output)->scope->review((*output)->scope);
	process_list processes = tasks_list_active(tasks);

	vec_each(process, &processes)
		if (!lacks_rings(*process) &&
		    polling_review(&collector->lifecycle, *process,
				   tasks->rescan_reviews == RESCAN_REVIEWS) &&
		    process_count_review(*process))
			resident_read(*process);
	vec_free(&processes);
	counting_review(collector->counters, tasks);
	tasks->rescan_reviews -= tasks->rescan_reviews > 0;
	collector->review_at =
		tasks->now +
		MIN(MAX(REVIEW_PERIODS * collector->period, REVIEW_GAP_MIN), REVIEW_GAP_MAX);
}

static void wait_for_work(struct collector *collector, int64_t deadline)
{
	struct perf_rings *track_rings = collector->tracker.rings;
	int64_t soon = MIN(deadline, collector->drained_at + TRACK_WAKE_GAP);

	// A new binary should be opened while it is still there. But once woken for one we come
	// back by the clock, or a busy build would wake us for every mapping.
	if (perf_rings_take_filled(track_rings) && collector->changed_at == collector->drained_at)
		deadline = soon;
	else
		perf_rings_watch(track_rings, collector->loop);
	event_sets_watch(collector->event_sets, collector->loop);
	wake_events_watch(collector->wake_events, collector->loop);
	counters_watch(collector->counters, collector->loop);
	if (agents_are_expected(&collector->agents) && !collector->tasks.has_tracker) {
		if (loop_take(&collector->connected))
			deadline = soon;
		else
			loop_watch(collector->loop, &collector->connected,
				   collector->agents.listener);
	}
	loop_wait(collector->loop, deadline);
}

static void note_stall(struct profile_stats *stats, int64_t lateness)
{
	if (lateness < STALL_MIN)
		return;
	stats->stalls++;
	stats->stall_max_ns = MAX(stats->stall_max_ns, (uint64_t)lateness);
}

static void wake_by(struct collector *collector, int64_t time)
{
	collector->due_at = MIN(collector->due_at, time);
}

static void visit_waiters(struct collector *collector, int64_t now)
{
	if (collector->lifecycle.wall)
		wake_by(collector,
			wall_visit(collector->lifecycle.wall, rate_limit_rates(collector->limit),
				   &collector->tasks, now));
}

void collector_step(struct collector *collector, int64_t deadline)
{
	struct tasks *tasks = &collector->tasks;
	bool was_rescanning = tasks->rescan_reviews;

	wait_for_work(collector, MIN(deadline, collector->due_at));
	uint64_t bytes = drain(collector, options_need_calls(&collector->options));
	int64_t now = tasks->now;
	struct rates rates = rate_limit_rates(collector->limit);
	struct pass pass = {
		.time = now,
		.previous_time = collector->drained_at,
		.changed_at = collector->changed_at,
		.busy_at = tasks->busy_at,
		.bytes = bytes,
		.period = collector->period,
		.events_are_off = rates.is_off,
		// The kernel's rings wake us as they fill.
		.would_be_woken = collector->tracker.wakes_on_cpu ||
				  (tasks->has_tracker && !agents_are_expected(&collector->agents)),
		.takes_calls = options_need_calls(&collector->options),
	};

	if (collector->due_at)
		note_stall(&collector->outputs.general, now - collector->due_at);
	collector->drained_at = now;
	collector->due_at = now + drain_gap(&pass);
	// A rescan needs every process's records, which the pass that found the loss may lack.
	if (now >= collector->review_at && (was_rescanning || !tasks->rescan_reviews))
		review(collector);
	// Each of these does what is due, and says when it next has something to do.
	vec_each(output, &collector->outputs.all)
		if ((*output)->scope && (*output)->scope->step)
			wake_by(collector, (*output)->scope->step((*output)->scope));
	wake_by(collector, engines_step(collector->lifecycle.engines, tasks));
	wake_by(collector, wake_events_step(collector->wake_events, &collector->outputs, now));
	visit_waiters(collector, now);
	each_active(process, tasks) {
		execs_catch_up(&collector->lifecycle, process);
		calls_take_losses(process);
		heap_step(&collector->options, process);
		if (runtimes_are_needed(&collector->options))
			wake_by(collector, polling_seek_runtimes(process));
		wake_by(collector, runtimes_step(process, rates.wall_slowdown));
	}
	wake_by(collector, resident_step(tasks, collector->options.hz, rates.slowdown,
					 &collector->resident_at));
	wake_by(collector, outputs_submit(&collector->outputs, now));
	wake_by(collector,
		rate_limit_step(collector->limit, accounts_total(collector->cpu.accounts), now));
}

static void start_segment(struct collector *collector, struct output *output,
			  const struct destination *destination, int64_t now)
{
	const struct collector_options *options = &collector->options;
	struct profile *profile = destination ? destination->profile : NULL;

	if (profile && options->measures & TIME_MEASURES)
		profile_set_period(profile, options_measure(options, MEASURE_CPU) ? "cpu" : "wall",
				   "nanoseconds", collector->period);
	else if (profile && options->alloc_interval)
		profile_set_period(profile, "space", "bytes", (int64_t)options->alloc_interval);
	if (profile && options->alloc_interval)
		batch_fact(output->batch, "alloc interval",
			   xasprintf("%ju", (uintmax_t)options->alloc_interval));
	if (profile) {
		profile_set_fact(profile, "loop", loop_name(collector->loop));
		engines_describe_plan(collector->lifecycle.engines, profile);
	}
	struct destination with_events = destination ? *destination : (struct destination){ 0 };

	with_events.events = &options->events;
	output_start_segment(&collector->outputs, output, destination ? &with_events : NULL,
			     options->measures, now);
	if (collector->counters)
		counters_switch(collector->counters, !outputs_are_paused(&collector->outputs));
	rate_limit_note_pause(collector->limit);
}

static void end_segment(struct collector *collector, struct output *output)
{
	runtimes_describe(&collector->runtimes, output);
	each_process(process, &collector->tasks, output)
		heap_end_segment(&collector->options, process);
	if (collector->lifecycle.wall && kernel_lack_for_wall())
		batch_note(output->batch, "%s.", kernel_lack_for_wall());
	engines_describe_use(collector->lifecycle.engines, output);
	rate_limit_describe(collector->limit, output);
	counting_end_segment(collector->counters, output);
	output_end_segment(&collector->outputs, output, collector->tasks.now);
}

struct output *collector_open(struct collector *collector, const struct destination *destination)
{
	int64_t now = clock_now();
	struct output *output =
		output_create(&collector->outputs, destination && destination->starts_at_once, now);

	start_segment(collector, output, destination, now);
	return output;
}

// Takes in all that has happened, and visits every thread of the output, whatever that costs.
static void catch_up(struct collector *collector, const struct output *output)
{
	drain(collector, true);
	if (output->scope && output->scope->catch_up)
		output->scope->catch_up(output->scope);
	each_process(process, &collector->tasks, output) {
		process_activate(process);
		table_each(slot, &process->threads)
			waiter_visit(slot->pointer, false, clock_now());
	}
	if (collector->lifecycle.wall)
		drain(collector, true);
}

void collector_rotate(struct collector *collector, struct output *output,
		      const struct destination *next, int64_t used)
{
	// At lowered rates, the next samples are still to stand for the latest time.
	bool leaves_none = !output->segment || !rate_limit_rates(collector->limit).lag;

	catch_up(collector, output);
	review(collector);
	each_process(process, &collector->tasks, output)
		if (!process->ended)
			accounts_review(collector->cpu.accounts, process, leaves_none);
	if (output->scope && output->scope->end_segment)
		output->scope->end_segment(output->scope, used, leaves_none);
	each_process(process, &collector->tasks, output) {
		table_each(slot, &process->threads)
			waiter_settle(slot->pointer);
		if (process->stack_hooks)
			process->stack_hooks->flush(process, collector->tasks.now);
		engines_end_image(process);
	}
	end_segment(collector, output);
	start_segment(collector, output, next, collector->tasks.now);
	collector->due_at = 0;
}

int64_t collector_close(struct collector *collector, struct output *output, int64_t used)
{
	struct output *origin = outputs_find(&collector->outputs, placement_origin(output));
	struct scope *scope = output->scope;

	catch_up(collector, output);
	each_process(process, &collector->tasks, output) {
		if (origin)
			heap_end_segment(&collector->options, process);
		// It is still a descendant of the origin's command, and in its account.
		if (origin && process_lives(process))
			process->output = origin;
		else
			accounts_close_process(collector->cpu.accounts, process);
	}
	if (scope && scope->close)
		scope->close(scope);
	polling_drop_all(&collector->lifecycle, output);
	if (scope && scope->finish)
		scope->finish(scope, used);
	end_segment(collector, output);
	if (origin)
		accounts_hand_back(output, origin);
	int64_t charged = accounts_of(output)->charged;

	thread_events_end_output(collector->cpu.events, output);
	counting_end_output(collector->counters, output);
	tracker_end_output(output);
	placement_end_output(output);
	output_destroy(&collector->outputs, output);
	return charged;
}

int collector_launch(struct collector *collector, struct output *output,
		     const struct launch *launch, int *pid, bool *exec_failed, struct error *error)
{
	*exec_failed = false;
	*pid = launched_start(&collector->scope_parts, output, launch, exec_failed, error);
	collector->tasks.busy_at = clock_now();
	collector->due_at = 0;
	return MIN(*pid, 0);
}

int collector_attach(struct collector *collector, struct output *output,
		     const struct targets *targets, struct error *error)
{
	int err = attached_start(&collector->scope_parts, output, targets, error);

	if (err)
		return err;
	// Every thread gets its event before it is said to be attached.
	for (int64_t stop_at = clock_now() + ATTACH_WAIT_MAX;
	     attached_is_starting(output) && clock_now() < stop_at;)
		collector_step(collector, clock_now() + MILLISECOND);
	collector_step(collector, 0);
	// The time that all this took goes to wherever a thread is first seen waiting.
	visit_waiters(collector, clock_now());
	return counting_check(collector->counters, output, error);
}

void collector_set_fact(struct output *output, const char *key, const char *value)
{
	batch_fact(output->batch, key, xstrdup(value));
}

struct loop *collector_loop(struct collector *collector)
{
	return collector->loop;
}

void collector_resume(struct collector *collector)
{
	collector->due_at = 0;
}

bool collector_follows(const struct collector *collector, int pid)
{
	return tasks_find(&collector->tasks, pid);
}

struct snapshot *collector_take_snapshot(struct collector *collector, const struct output *output)
{
	struct snapshot *snapshot =
		snapshot_take(&collector->tasks, output, collector->outputs.symbolizer, NULL);

	collector_resume(collector); // The time that it took was no stall.
	return snapshot;
}

// The symbolizer may itself be waiting for a runtime's next step.
void collector_finish_snapshot(struct collector *collector, struct snapshot *snapshot)
{
	while (!snapshot->is_named)
		collector_step(collector, clock_now() + MILLISECOND);
	snapshot_finish(snapshot);
}

int collector_find_running(const struct collector *collector)
{
	if (collector_progress(collector).processes > RUNNING_SOUGHT_MAX)
		return -1;
	// perf reports the exec of a set-user-id program as an exit.
	table_each(slot, &collector->tasks.processes) {
		const struct process *process = slot->pointer;

		if (!process->vanished_at && procfs_is_running(process->pid))
			return process->pid;
	}
	return 0;
}

int collector_exit_status(const struct output *output, int pid)
{
	return placement_status(output, pid);
}

size_t collector_living(const struct collector *collector, const struct output *output, int *pids,
			size_t room)
{
	size_t count = 0;

	each_process(process, &collector->tasks, output) {
		if (process_lives(process) && count < room)
			pids[count] = process->pid;
		count += process_lives(process);
	}
	return count;
}

struct collector_progress collector_progress(const struct collector *collector)
{
	struct profile_stats stats = outputs_stats(&collector->outputs);
	size_t living = collector->tasks.processes.count;

	each_active(process, &collector->tasks) // One that has ended is never idle.
		living -= !process_lives(process);
	return (struct collector_progress){ .samples = stats.samples,
					    .lost = profile_lost(&stats),
					    .processes = living,
					    .cpu_ns = accounts_total(collector->cpu.accounts) };
}
