// Takes fewer samples than the rates say: to hold a limit on overhead or on what thread switches
// cost, or none during a pause.
//
// A perf event's period cannot be changed in the copies that threads have inherited, but switching
// it off and on does reach them. So events run for a part of each cycle, and the samples of that
// window also stand for the time that the events were off. A timer simply gets a longer period.
#pragma once

#include "collector/options/options.h"
#include "collector/sampling/thread_events.h"

struct rate_limit;

// It keeps `options`. The result is freed with free().
struct rate_limit *rate_limit_create(const struct collector_options *options,
				     struct outputs *outputs, struct thread_events *events,
				     struct agents *agents);

// Before each pass over the rings.
void rate_limit_begin_pass(struct rate_limit *limit);

// Last thing before a wait. `charged` is all CPU time in the profiles. Returns when it wants the
// next pass.
int64_t rate_limit_step(struct rate_limit *limit, int64_t charged, int64_t now);

// Whether any output takes samples has just changed, or may have.
void rate_limit_note_pause(struct rate_limit *limit);

// The event `source` has sampled the thread. Such an event costs something whenever its thread gets
// a core, so this counts those turns now and then.
void rate_limit_note_sample(struct rate_limit *limit, struct thread *thread,
			    const struct perf_event_set *source);

// The CPU time that a sample of this pass stands for. `thread` is NULL if it has exited, and
// its last one was at `previous`.
int64_t rate_limit_weigh(const struct rate_limit *limit, struct thread *thread,
			 const struct task_event *event, int64_t weight, int64_t previous);

struct rates {
	double slowdown;      // 1 at the full rates.
	double wall_slowdown; // The same for the looks at what waits.
	int64_t lag; // How far a thread's samples can lag behind its CPU time because of that.
	bool is_paused, is_off; // The second says that the perf events are off just now.
};

struct rates rate_limit_rates(const struct rate_limit *limit);

// At the end of a profile: says how far the rates were lowered, if they were.
void rate_limit_describe(const struct rate_limit *limit, struct output *output);
