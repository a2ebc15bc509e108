// A clock that a test moves by hand, and a kernel with one single-threaded process. The linker
// leads the collector's calls here; see FAKED in tests/tests.mk.
#pragma once

#include "collector/modes/accounts.h"
#include "common/base/clock.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define FAKE_PID (1 << 23) // Above the highest pid_max.
#define PERIOD MILLISECOND

static struct fake_kernel {
	int64_t now, target_cpu, own_cpu;
	int perf_refusal;
	uint64_t event_count, turns;
	bool events_are_on;

	struct collector_options options;
	struct outputs outputs;
	struct agents agents;
	struct tasks tasks;
	struct thread_events *events;
	struct engines *engines;
	struct rate_limit *limit;
	struct accounts *accounts;
	struct output *output;
	struct process *process;
	struct thread *thread;
} fake;

static int make_event(enum perf_purpose purpose, int64_t period, struct perf_event_set **ret)
{
	if (fake.perf_refusal)
		return -fake.perf_refusal;
	*ret = xcalloc(1, sizeof(**ret) + sizeof((*ret)->events[0]));
	**ret = (struct perf_event_set){
		.purpose = purpose, .since = fake.now, .period = period, .count = 1
	};
	(*ret)->events[0].fd = -1;
	(*ret)->events[0].id = ++fake.event_count;
	return 0;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(bugprone-reserved-identifier,misc-unused-parameters,readability-non-const-parameter)
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	int64_t value = clock < 0                  ? fake.target_cpu
			: clock == CLOCK_MONOTONIC ? fake.now
						   : fake.own_cpu;

	*time = (struct timespec){ value / SECOND, value % SECOND };
	return 0;
}

bool __wrap_thread_read_schedstat(struct thread *thread, struct schedstat *stat)
{
	*stat = (struct schedstat){ .running = fake.target_cpu, .turns = fake.turns };
	return true;
}

int64_t __wrap_timer_cost(int64_t period)
{
	return 6 * MICROSECOND;
}

int __wrap_tgkill(int pid, int tid, int signal)
{
	return 0;
}

enum rings_presence __wrap_agent_find_rings(const struct agent *agent, int tid)
{
	return RINGS_MAPPED;
}

int64_t __wrap_perf_period_min(void)
{
	return 0;
}

int __wrap_perf_rings_create(struct perf_ring_plan plan, struct perf_rings **ret)
{
	return 0;
}

int __wrap_perf_event_set_create(struct perf_rings *rings, enum perf_purpose purpose,
				 struct perf_subject subject, int64_t period,
				 struct perf_event_set **ret)
{
	int err = make_event(purpose, period, ret);

	if (!err)
		(*ret)->subject = subject;
	return err;
}

int __wrap_perf_signal_event_create(int tid, int64_t period, struct perf_event_set **ret)
{
	return make_event(PERF_SIGNAL, period, ret);
}

void __wrap_perf_event_set_switch(struct perf_event_set *set, bool on)
{
	fake.events_are_on = on;
}
// NOLINTEND(bugprone-reserved-identifier,misc-unused-parameters,readability-non-const-parameter)
#pragma GCC diagnostic pop

// Moves the clock on, while the target uses `cpu` of that time.
static inline void fake_pass(int64_t time, int64_t cpu)
{
	fake.tasks.now = fake.now += time;
	fake.target_cpu += cpu;
}

static inline void fake_start(struct capabilities capabilities, double max_overhead)
{
	fake = (struct fake_kernel){ .perf_refusal = capabilities.perf_refusal,
				     .events_are_on = true,
				     .options = { .measures = MEASURE_BIT(MEASURE_CPU),
						  .hz = (double)SECOND / PERIOD,
						  .max_overhead = max_overhead } };
	tasks_init(&fake.tasks);
	fake.tasks.has_tracker = !capabilities.perf_refusal;
	fake_pass(1000 * SECOND, 0);
	fake.events = thread_events_create(capabilities, PERIOD);
	fake.engines = engines_create(&fake.options, capabilities, fake.events, &fake.agents);
	fake.limit = rate_limit_create(&fake.options, &fake.outputs, fake.events, &fake.agents);
	fake.accounts =
		accounts_create(PERIOD, &fake.outputs, fake.events, fake.engines, fake.limit);
	fake.output = output_create(&fake.outputs, false, fake.now);
	fake.output->segment = (struct segment *)&fake; // It records, but nothing is submitted.
	fake.process = process_create(&fake.tasks, fake.output, FAKE_PID, "target", fake.now);
	engines_start_image(fake.engines, fake.process, NULL);
	fake.thread = thread_create(fake.process, FAKE_PID, "target", fake.now);
	thread_events_start(fake.events, fake.thread, NULL);
}

static inline int fake_end(void **state)
{
	(void)state;
	thread_events_end(fake.events, fake.thread, fake.now);
	thread_destroy(fake.thread);
	if (fake.process->agent) {
		free(fake.process->agent->shared);
		free(fake.process->agent);
	}
	process_destroy(fake.process);
	output_destroy(&fake.outputs, fake.output);
	outputs_deinit(&fake.outputs);
	engines_destroy(fake.engines);
	thread_events_destroy(fake.events);
	tasks_deinit(&fake.tasks);
	free(fake.accounts);
	free(fake.limit);
	return 0;
}

// Its agent says hello.
static inline struct shared_header *fake_agent(enum trigger trigger)
{
	struct shared_header *shared =
		aligned_alloc(_Alignof(struct shared_header), sizeof(*shared));

	*shared = (struct shared_header){ .takes_signal = true };
	fake.process->agent = agent_create(shared, 0);
	fake.process->agent->trigger = trigger;
	fake.thread->signal_stack = 1;
	engines_accept_agent(fake.engines, fake.process);
	return shared;
}

static inline bool fake_has_note(const char *part)
{
	vec_each(note, &fake.output->batch->notes)
		if (strstr(*note, part))
			return true;
	return false;
}

#define AS_ROOT ((struct capabilities){ .may_see_kernel = true, .trigger = TRIGGER_PERF })
#define AS_USER ((struct capabilities){ .trigger = TRIGGER_PERF })
#define WITHOUT_PERF ((struct capabilities){ .perf_refusal = EACCES, .trigger = TRIGGER_TIMER })
#define FAKE_TEST(name) cmocka_unit_test_teardown(name, fake_end)
