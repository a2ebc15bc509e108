#include "collector/sampling/rate_limit.h"

#include "collector/os/timer_cost.h"
#include "common/base/clock.h"

#include <math.h>

#define CONTROL_GAP (250 * MILLISECOND)
#define CYCLE_MIN (100 * MILLISECOND)
#define CYCLE_MAX (2 * SECOND)
#define CYCLES_OWED_MAX 3 // More means that we were stopped, and one window cannot stand for that.
#define SLOWEST_PERIOD (100 * MILLISECOND)
// The target cannot time the interrupt and the signal around its handler. This is what they take on
// a virtual machine, where they are slowest.
#define INTERRUPT_COST (12 * MICROSECOND)
#define TURNS_NOTICED 50 // In one gap. Fewer are not worth measuring what one costs.
#define TURN_COSTS_AVERAGED 8
#define GRACE (30 * MILLISECOND) // For one-off costs, such as indexing a binary.
#define AIM 0.8                  // Of the limit.

// The limit on thread switches. It holds from when they alone would cost the first share, until
// they would cost under the second. That is also what they and the samples then get, which leaves
// room for the costs that no rate changes.
#define SWITCHES_DEAR 0.02
#define SWITCHES_CHEAP 0.01
#define SWITCH_SHARES_AVERAGED 4
#define SAMPLE_COST (25 * MICROSECOND) // The stall, and the collector's work.
// So that a short recording has enough samples: its first CPU time is sampled at the full rate,
// and later no sample stands for more than a small part of the time so far.
#define FULL_RATE_TIME (2 * SECOND)
#define SAMPLES_LEAST 250

// Running sums of CPU time.
struct costs {
	int64_t time, target, stall, draining, writing;
	uint64_t turns; // That sampled threads have had on a core.
};

struct rate_limit {
	const struct collector_options *options;
	int64_t period;
	struct outputs *outputs;
	struct thread_events *events;
	struct agents *agents;

	double slowdown;
	double debt; // Overhead beyond the limit, in nanoseconds.
	struct costs costs;
	uint64_t turns;
	double turn_cost;
	double switches_share; // What they would cost at the full rate, lately.
	bool is_paused, is_off, needs_second_switch;
	int64_t on_at, off_at, switch_at, switch_cost;
	int64_t owed, owed_since; // Time off that no sample stands for yet, and when it began.
	int64_t weighed_at, resumed_at;
	double extra; // What this pass's samples stand for beside their own period, in periods.
};

struct output_rates {
	double slowdown; // The greatest in this segment.
};

struct thread_rates {
	uint64_t turns;
	int64_t counted_at;
};

struct rate_limit *rate_limit_create(const struct collector_options *options,
				     struct outputs *outputs, struct thread_events *events,
				     struct agents *agents)
{
	struct rate_limit *limit = xcalloc(1, sizeof(*limit));

	*limit =
		(struct rate_limit){ options,      options_period(options), outputs, events, agents,
				     .slowdown = 1 };
	return limit;
}

static bool is_limited(const struct rate_limit *limit)
{
	return limit->options->max_overhead || limit->options->limits_switches;
}

static double slowdown_max(const struct rate_limit *limit)
{
	return fmax(1, (double)SLOWEST_PERIOD / (double)limit->period);
}

static void switch_events(struct rate_limit *limit, bool on)
{
	int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (!on)
		limit->off_at = clock_now();
	event_sets_switch(thread_events_sets(limit->events), on);
	limit->is_off = !on;
	limit->switch_cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void apply_slowdown(struct rate_limit *limit)
{
	double slowdown = limit->is_paused ? slowdown_max(limit) : limit->slowdown;

	agents_skip_periods(limit->agents, (uint32_t)ceil(slowdown) - 1);
	thread_events_set_full_rate(limit->events, slowdown == 1 && !limit->is_paused,
				    slowdown == 1 && !limit->is_paused && !limit->debt);
}

// With thousands of events, the switching must not become the overhead.
static int64_t cycle(const struct rate_limit *limit)
{
	double wanted =
		8 * (double)limit->switch_cost / (limit->options->max_overhead ?: SWITCHES_CHEAP);

	return (int64_t)fmin(fmax(wanted, CYCLE_MIN), CYCLE_MAX);
}

static void close_window(struct rate_limit *limit)
{
	// On a busy machine we come late, and a longer window needs a longer rest.
	double on = fmin((double)(clock_now() - limit->on_at),
			 2 * (double)cycle(limit) / limit->slowdown);
	double off = on * (limit->slowdown - 1);

	switch_events(limit, false);
	// Uneven, so as not to fall in step with a program that works by the clock.
	limit->switch_at = limit->off_at + (int64_t)(off * (0.5 + drand48()));
}

static void open_window(struct rate_limit *limit)
{
	int64_t now = clock_now(), most = CYCLES_OWED_MAX * cycle(limit);

	limit->owed_since = limit->off_at;
	limit->owed = now - limit->off_at < most ? now - limit->off_at : most;
	limit->on_at = limit->weighed_at = now;
	limit->switch_at = now + (int64_t)((double)cycle(limit) / limit->slowdown);
	limit->needs_second_switch = true;
	switch_events(limit, true);
}

// Each pass pays its part of the time that is owed, by the window's real length and not its plan.
void rate_limit_begin_pass(struct rate_limit *limit)
{
	if (limit->is_off || (!limit->owed && limit->slowdown == 1)) {
		limit->extra = 0;
		return;
	}
	int64_t now = clock_now();
	double slice = (double)(now - limit->weighed_at) + 1;
	double paid = (double)limit->owed * slice /
		      fmax(slice, (double)(limit->switch_at - limit->weighed_at));

	limit->extra = paid / slice;
	limit->owed = now < limit->switch_at ? limit->owed - (int64_t)paid : 0;
	limit->weighed_at = now;
	if (limit->slowdown > 1 && now >= limit->switch_at)
		close_window(limit);
}

int64_t rate_limit_weigh(const struct rate_limit *limit, struct thread *thread,
			 const struct task_event *event, int64_t weight, int64_t previous)
{
	const struct perf_event_set *source = thread_events_source(limit->events, thread, event);

	int64_t resumed_at = limit->resumed_at;
	bool is_first = thread && thread->born < resumed_at && previous < resumed_at;

	// A timer goes on slowly through a pause, and its next sample would stand for that too.
	if (is_first && event->agent && !source)
		return 0;
	// An event that began later has run at its full rate meanwhile.
	if (!limit->extra || !source || source->since >= limit->owed_since)
		return weight;
	return weight + (int64_t)((double)weight * limit->extra);
}

static int64_t lag(const struct rate_limit *limit)
{
	if (limit->slowdown == 1 && !limit->owed && !limit->is_off)
		return 0;
	return 2 * (int64_t)((double)limit->period * limit->slowdown) +
	       (limit->is_paused ? 0 : 2 * cycle(limit));
}

struct rates rate_limit_rates(const struct rate_limit *limit)
{
	return (struct rates){ limit->slowdown,
			       limit->options->keeps_wall_rate ? 1 : limit->slowdown, lag(limit),
			       limit->is_paused, limit->is_off };
}

void rate_limit_note_sample(struct rate_limit *limit, struct thread *thread,
			    const struct perf_event_set *source)
{
	// A cgroup's events stop and start as a core goes from one cgroup to another.
	if (!is_limited(limit) || !source || source->subject.reach == PERF_HOST)
		return;
	struct thread_rates *own = state_of(thread, rates);
	int64_t now = thread->process->tasks->now;
	struct schedstat stat;

	if (now - own->counted_at < CONTROL_GAP / 2 || !thread_read_schedstat(thread, &stat))
		return;
	limit->turns += own->counted_at ? stat.turns - own->turns : 0;
	*own = (struct thread_rates){ stat.turns, now };
}

static struct costs costs_so_far(const struct rate_limit *limit, int64_t charged)
{
	struct profile_stats stats = outputs_stats(limit->outputs);
	int64_t draining = clock_read(CLOCK_THREAD_CPUTIME_ID);
	uint64_t interrupts = stats.agent_samples + stats.kernel_samples + stats.lost_agent_ring +
			      stats.lost_kernel_ring;

	return (struct costs){
		.time = clock_now(),
		.target = charged,
		.stall = (int64_t)(interrupts * INTERRUPT_COST + stats.sampling_ns),
		.draining = draining,
		.writing = clock_read(CLOCK_PROCESS_CPUTIME_ID) - draining,
		.turns = limit->turns,
	};
}

// While a thread's event is on, the kernel starts its timer as the thread gets a core, and cancels
// it as the thread leaves. For a server that is more than its samples cost. This is the cost
// at the full rate.
static double cost_of_turns(struct rate_limit *limit, uint64_t turns)
{
	if (turns >= TURNS_NOTICED)
		limit->turn_cost += ((double)timer_cost(limit->period) - limit->turn_cost) /
				    (limit->turn_cost > 0 ? TURN_COSTS_AVERAGED : 1);
	return (double)turns * limit->turn_cost;
}

// What a limit is a share of.
static double base_between(struct costs before, struct costs now)
{
	return fmax((double)(now.time - before.time), (double)(now.target - before.target));
}

static void hold_overhead(struct rate_limit *limit, struct costs before, struct costs now)
{
	double max_overhead = limit->options->max_overhead;
	double draining = (double)(now.draining - before.draining);
	// Writing costs more than draining only while symbols load, which no lower rate would help.
	double cost = (double)(now.stall - before.stall) +
		      cost_of_turns(limit, now.turns - before.turns) / limit->slowdown + draining +
		      fmin(draining, (double)(now.writing - before.writing));
	double allowed = max_overhead * base_between(before, now);
	double most = fmax(GRACE, max_overhead * SECOND), excess = cost / (AIM * allowed);

	limit->debt = fmin(fmax(limit->debt + cost - allowed, 0), 2 * most);
	if (limit->debt > GRACE && excess > 1)
		limit->slowdown = fmin(limit->slowdown * excess, slowdown_max(limit));
	else if (excess < AIM)
		limit->slowdown = fmax(limit->slowdown * fmax(excess, 0.25), 1);
	if (limit->debt == 2 * most && limit->slowdown == slowdown_max(limit))
		outputs_note(limit->outputs,
			     "Even the lowest rates did not always hold --max-overhead; "
			     "following new processes and threads costs the same at any rate.");
}

// It goes by what the rate changes, and not by the collector's CPU time: a dear mode or runtime
// would otherwise cost the profile its samples, to no gain.
static void hold_switches(struct rate_limit *limit, struct costs before, struct costs now)
{
	double base = base_between(before, now), period = (double)limit->period;
	double share = cost_of_turns(limit, now.turns - before.turns) / base;
	double samples_share = (double)(now.target - before.target) / period * SAMPLE_COST / base;

	limit->switches_share += (share - limit->switches_share) / SWITCH_SHARES_AVERAGED;
	if (now.target < FULL_RATE_TIME ||
	    limit->switches_share < (limit->slowdown > 1 ? SWITCHES_CHEAP : SWITCHES_DEAR)) {
		limit->slowdown = 1;
		return;
	}
	double most = fmin((double)now.target / period / SAMPLES_LEAST, slowdown_max(limit));

	limit->slowdown =
		fmax(fmin((limit->switches_share + samples_share) / SWITCHES_CHEAP, most), 1);
}

static void control(struct rate_limit *limit, struct costs before, struct costs now)
{
	if (limit->options->max_overhead)
		hold_overhead(limit, before, now);
	else
		hold_switches(limit, before, now);
	vec_each(output, &limit->outputs->all) {
		struct output_rates *own = state_of(*output, rates);

		own->slowdown = fmax(own->slowdown, limit->slowdown);
	}
}

int64_t rate_limit_step(struct rate_limit *limit, int64_t charged, int64_t now)
{
	if (!limit->is_paused && !is_limited(limit) && !limit->needs_second_switch)
		return INT64_MAX;
	if (now - limit->costs.time >= CONTROL_GAP) {
		struct costs costs = costs_so_far(limit, charged);

		if (!limit->is_paused && is_limited(limit) && limit->costs.time)
			control(limit, limit->costs, costs);
		limit->costs = costs;
		apply_slowdown(limit);
		// New events start switched on, and a copy that is inherited just as we switch
		// misses the switch.
		if (limit->is_paused || (limit->needs_second_switch && !limit->is_off))
			switch_events(limit, !limit->is_paused);
		limit->needs_second_switch = false;
	}
	if (limit->is_paused)
		return INT64_MAX;
	if (limit->is_off && now >= limit->switch_at)
		open_window(limit);
	return limit->is_off || limit->owed || limit->slowdown > 1 ? limit->switch_at : INT64_MAX;
}

void rate_limit_note_pause(struct rate_limit *limit)
{
	bool is_paused = outputs_are_paused(limit->outputs);

	if (is_paused == limit->is_paused)
		return;
	limit->is_paused = is_paused;
	limit->needs_second_switch = true;
	limit->owed = 0;
	limit->resumed_at = limit->weighed_at = limit->switch_at = clock_now();
	switch_events(limit, !is_paused);
	apply_slowdown(limit);
}

void rate_limit_describe(const struct rate_limit *limit, struct output *output)
{
	bool is_asked = limit->options->max_overhead;

	if (state_of(output, rates)->slowdown > 1) {
		batch_fact(output->batch, "lowest rate",
			   xasprintf("%.0f Hz",
				     SECOND / ((double)limit->period * output->rates->slowdown)));
		batch_note(
			output->batch,
			"Rates were lowered %s; each sample then weighs more, so totals stay right.%s",
			is_asked ? "to hold --max-overhead"
				 : "because threads switched so often that sampling slowed them",
			is_asked ? "" : " '--max-overhead none' keeps the full rates.");
	}
	output->rates->slowdown = limit->slowdown;
}
