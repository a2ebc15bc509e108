#include "collector/sampling/event_sets.h"

#include "common/base/clock.h"
#include "common/base/table.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#define RING_MAX (16u << 20)
#define THREAD_RING_MAX (1u << 20)
#define THREAD_RING_SHARE 32         // Of the memory that is left, so the later rings are smaller.
#define RING_SPAN (60 * MILLISECOND) // How long a busy CPU takes to fill its ring.
#define RING_LEAST 32 // Samples. A quarter of them wakes us, and waking is the main cost.
#define SAMPLES_PER_PERIOD 64
#define CPU_SAMPLES_PER_PERIOD 256 // Of each CPU's, since a new period interrupts them all.

struct event_sets {
	struct capabilities capabilities;
	int64_t period_min;
	size_t stack_size;
	struct table by_id;
	struct readers *readers;
	struct perf_rings *sample_rings, *system_rings;
	// Threads' rings come and go, so the loop watches them through one descriptor.
	VEC(struct perf_rings *) thread_rings, retired;
	int thread_rings_fd;
	struct loop_request thread_ring_filled;
	bool are_off, system_is_off;
	bool is_in_pass; // It may be reading a ring whose set is closed.
};

struct event_sets *event_sets_create(struct capabilities capabilities)
{
	struct event_sets *sets = xcalloc(1, sizeof(*sets));

	*sets = (struct event_sets){ capabilities, perf_period_min(), PERF_STACK_COPY_MAX,
				     .readers = readers_create(), .thread_rings_fd = -1 };
	return sets;
}

void event_sets_destroy(struct event_sets *sets)
{
	readers_destroy(sets->readers);
	event_sets_end_pass(sets);
	table_free(&sets->by_id);
	perf_rings_destroy(sets->sample_rings);
	perf_rings_destroy(sets->system_rings);
	vec_free(&sets->thread_rings);
	vec_free(&sets->retired);
	if (sets->thread_rings_fd >= 0)
		close(sets->thread_rings_fd);
	free(sets);
}

// Up to a sixteenth more or less, so that samples do not keep step with a program that works by the
// clock. An inherited copy keeps the period that it was born with.
static int64_t vary(const struct event_sets *sets, int64_t period)
{
	period = MAX(period, sets->period_min);
	return (period + (int64_t)((drand48() - 0.5) * (double)period / 8)) / 100 * 100;
}

static void remember(struct event_sets *sets, struct perf_event_set *event_set, int64_t period)
{
	event_set->mean_period = period;
	for (size_t i = 0; i < event_set->count; i++)
		table_put_pointer(&sets->by_id, event_set->events[i].id, event_set);
}

static struct perf_ring_plan plan_for(int64_t period, size_t most, unsigned share)
{
	size_t wish = (PERF_STACK_COPY_MAX + 1) * (size_t)MAX(RING_SPAN / period, RING_LEAST);

	return (struct perf_ring_plan){ &perf_sample_source, MIN(wish, most), share, period,
					false };
}

static int open_with_ring(struct event_sets *sets, enum perf_purpose purpose,
			  struct perf_subject subject, int64_t period, struct perf_event_set **ret)
{
	struct perf_rings *ring = NULL;
	size_t taken = 0;

	vec_each(other, &sets->thread_rings)
		taken += (*other)->ring_size;
	if (sets->thread_rings_fd < 0 && (sets->thread_rings_fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
		return -errno;
	int err = perf_rings_create_for_thread(plan_for(period, THREAD_RING_MAX, THREAD_RING_SHARE),
					       subject.id, taken, &ring)
			  ?: perf_event_set_create(ring, purpose, subject, vary(sets, period), ret);

	if (err) {
		perf_rings_destroy(ring);
		return err;
	}
	// Edge-triggered, since a thread's end leaves it ready for good.
	epoll_ctl(sets->thread_rings_fd, EPOLL_CTL_ADD, ring->all[0].fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	vec_push(&sets->thread_rings, ring);
	sets->stack_size = MIN(sets->stack_size, ring->stack_size);
	(*ret)->own_ring = ring;
	return 0;
}

static int open_on_cpus(struct event_sets *sets, enum perf_purpose purpose,
			struct perf_subject subject, int64_t period, struct perf_event_set **ret)
{
	bool is_system = purpose == PERF_SAMPLE_KERNEL;
	struct perf_rings **rings = is_system ? &sets->system_rings : &sets->sample_rings;
	int err = *rings ? 0
			 : perf_rings_create(plan_for(period, RING_MAX, is_system ? 4 : 1), rings);

	if (*rings && !is_system)
		sets->stack_size = MIN(sets->stack_size, (*rings)->stack_size);
	return err ?: perf_event_set_create(*rings, purpose, subject, vary(sets, period), ret);
}

int event_sets_open(struct event_sets *sets, enum perf_purpose purpose, struct perf_subject subject,
		    int64_t period, struct perf_event_set **ret)
{
	if (purpose == PERF_SAMPLE_BOTH && !sets->capabilities.may_see_kernel)
		purpose = PERF_SAMPLE_USER;
	int err = subject.reach == PERF_THREAD && has_many_cpus(sets->capabilities)
			  ? open_with_ring(sets, purpose, subject, period, ret)
			  : open_on_cpus(sets, purpose, subject, period, ret);

	if (err)
		return err;
	remember(sets, *ret, period);
	readers_add_set(sets->readers, *ret);
	return 0;
}

int event_sets_open_signal(struct event_sets *sets, int tid, int64_t period,
			   struct perf_event_set **ret)
{
	int err = perf_signal_event_create(tid, vary(sets, period), ret);

	if (!err)
		remember(sets, *ret, period);
	return err;
}

static void retire(struct event_sets *sets, struct perf_rings *ring)
{
	for (size_t i = sets->thread_rings.count; i--;)
		if (sets->thread_rings.items[i] == ring)
			vec_swap_remove(&sets->thread_rings, i);
	if (sets->is_in_pass)
		vec_push(&sets->retired, ring);
	else
		perf_rings_destroy(ring);
}

void event_sets_close(struct event_sets *sets, struct perf_event_set *event_set)
{
	if (!event_set)
		return;
	struct perf_rings *ring = event_set->own_ring;

	for (size_t i = 0; i < event_set->count; i++)
		table_remove(&sets->by_id, event_set->events[i].id);
	readers_remove_set(sets->readers, event_set);
	perf_event_set_destroy(event_set);
	if (ring)
		retire(sets, ring);
}

struct readers *event_sets_readers(const struct event_sets *sets)
{
	return sets->readers;
}

struct perf_event_set *event_sets_find(const struct event_sets *sets, uint64_t id)
{
	return table_get_pointer(&sets->by_id, id);
}

int64_t event_sets_weigh(const struct event_sets *sets, struct perf_event_set *event_set,
			 int64_t time)
{
	int64_t weight = perf_event_set_weigh(event_set, time);
	size_t run = perf_is_per_cpu(event_set->subject.reach)
			     ? CPU_SAMPLES_PER_PERIOD * event_set->count
			     : SAMPLES_PER_PERIOD;

	// The rest of a pass is from before a change, and only one earlier period is remembered.
	if (time >= event_set->changed_at && ++event_set->samples % run == 0)
		perf_event_set_change_period(event_set, vary(sets, event_set->mean_period));
	return weight;
}

static void apply_switches(struct event_sets *sets, bool to_system_only)
{
	table_each(slot, &sets->by_id) {
		struct perf_event_set *event_set = slot->pointer;
		bool is_system = event_set->purpose == PERF_SAMPLE_KERNEL;

		if (slot->key == event_set->events[0].id && (is_system || !to_system_only))
			perf_event_set_switch(
				event_set, !sets->are_off && !(is_system && sets->system_is_off));
	}
}

void event_sets_switch(struct event_sets *sets, bool on)
{
	sets->are_off = !on;
	apply_switches(sets, false);
}

void event_sets_switch_system(struct event_sets *sets, bool on)
{
	sets->system_is_off = !on;
	apply_switches(sets, true);
}

int64_t event_sets_gather(struct event_sets *sets, struct merge *merge)
{
	readers_gather(sets->readers, merge);
	perf_rings_gather(sets->sample_rings, merge);
	perf_rings_gather(sets->system_rings, merge);
	int64_t full_for = perf_rings_full_for(sets->sample_rings);

	vec_each(ring, &sets->thread_rings) {
		perf_rings_gather(*ring, merge);
		full_for += perf_rings_full_for(*ring);
	}
	sets->is_in_pass = true;
	return full_for;
}

void event_sets_end_pass(struct event_sets *sets)
{
	vec_each(ring, &sets->retired)
		perf_rings_destroy(*ring);
	sets->retired.count = 0;
	sets->is_in_pass = false;
}

void event_sets_watch(struct event_sets *sets, struct loop *loop)
{
	struct epoll_event ready[64];

	perf_rings_watch(sets->sample_rings, loop);
	perf_rings_watch(sets->system_rings, loop);
	if (loop_take(&sets->thread_ring_filled))
		while (epoll_wait(sets->thread_rings_fd, ready, ARRAY_SIZE(ready), 0) ==
		       ARRAY_SIZE(ready))
			continue;
	if (sets->thread_rings_fd >= 0)
		loop_watch(loop, &sets->thread_ring_filled, sets->thread_rings_fd);
}

void event_sets_add_cpus(struct event_sets *sets)
{
	perf_rings_add_cpus(sets->sample_rings);
	perf_rings_add_cpus(sets->system_rings);
}

int64_t event_sets_update_period_min(struct event_sets *sets)
{
	return sets->period_min = perf_period_min();
}

size_t event_sets_stack_size(const struct event_sets *sets)
{
	return sets->stack_size;
}
