// A launched process is its agent's to sample. If it has run for a moment and no agent has spoken,
// whatever the reason, the kernel takes over; and an agent that finds it cannot be safe asks for
// that. The kernel's event is inherited, so it then keeps the process's descendants too.
//
// A thread that lives for less than a period is never sampled. The agent reports where such threads
// start. The kernel engine instead gives their creator a faster event for a fifth of each second, a
// burst, which they inherit.
#include "collector/sampling/engines.h"

#include "collector/processes/procfs.h"
#include "collector/sampling/injected.h"
#include "common/base/clock.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define TRACK_RING_SIZE (512u << 10)
#define SAMPLE_RING_MAX (16u << 20)
#define SAMPLE_RING_SPAN (60 * MILLISECOND) // How long a busy CPU takes to fill its ring.
#define SAMPLE_RING_LEAST 32 // Samples. A quarter of them wakes us, and waking is the main cost.
#define SYSTEM_PERIOD_MIN (4139 * MICROSECOND) // In step with neither the tick nor a round rate.
#define DOORBELL_PERIOD (50 * MILLISECOND)
// A fork that was under way when an event was opened is reported later, but did not inherit it.
#define INHERITANCE_DOUBT (5 * MILLISECOND)
#define LOADER_GRACE (2 * MILLISECOND)      // CPU time to map the agent,
#define AGENT_GRACE (15 * MILLISECOND)      // and for it to speak.
#define TRACER_LOOK_GAP (100 * MILLISECOND) // For each ten processes.
#define BURST_OFFSPRING 8
#define BURST_LENGTH (200 * MILLISECOND)
#define BURST_PERIOD (173 * MICROSECOND)

static const char *const retreat_reasons[RETREAT_COUNT] = {
	[RETREAT_SIGNAL_HELD] = "it holds back a signal of its own that the agent also uses",
	[RETREAT_SECCOMP] = "its seccomp filter does not let a signal handler return",
	[RETREAT_TRACED] = "it is being traced",
	[RETREAT_THREAD_SETUP] = "the agent could not prepare one of its threads",
	[RETREAT_PRIVATE_LIBC] = "it loads a library that reaches libc past the agent",
};

char *engines_explain_refusal(int code)
{
	long paranoid = procfs_setting("kernel/perf_event_paranoid", 0);

	if (code == EACCES && paranoid > 2)
		return xasprintf("kernel.perf_event_paranoid is %ld; run as root, or set it to 2 "
				 "with 'sudo sysctl kernel.perf_event_paranoid=2'",
				 paranoid);
	if (procfs_status_number(getpid(), 0, "Seccomp", 0))
		return xstrdup("a seccomp filter refuses perf_event_open; in Docker, run with "
			       "--cap-add PERFMON");
	return xasprintf("perf_event_open failed: %s; run as root, on a kernel built with "
			 "CONFIG_PERF_EVENTS",
			 strerror(code));
}

int engines_init(struct collector *collector, struct error *error)
{
	const struct collector_options *options = &collector->options;
	struct engines *engines = &collector->engines;

	engines->perf_refusal = -perf_probe(PERF_SAMPLE_USER, 0);
	engines->may_see_kernel = !engines->perf_refusal && !perf_probe(PERF_SAMPLE_BOTH, 0);
	if (options->engine == ENGINE_KERNEL && options->trigger == TRIGGER_TIMER)
		return fail(
			error, EINVAL,
			"the kernel engine has no timer; use --engine agent with --trigger timer");
	if (engines->perf_refusal &&
	    (options->engine == ENGINE_KERNEL || options->trigger == TRIGGER_PERF)) {
		char *why = engines_explain_refusal(engines->perf_refusal);
		int err = fail(error, engines->perf_refusal,
			       "perf is refused here: %s. Or leave out --engine and --trigger, and "
			       "the agent will use a CPU timer",
			       why);

		free(why);
		return err;
	}
	bool can_signal = !engines->perf_refusal && perf_can_signal();

	if (options->engine == ENGINE_AGENT && options->trigger == TRIGGER_PERF && !can_signal)
		return fail(error, ENOTSUP,
			    "the agent needs Linux 6.1 for --trigger perf; use --trigger timer");
	engines->trigger =
		can_signal && options->trigger != TRIGGER_TIMER ? TRIGGER_PERF : TRIGGER_TIMER;
	return 0;
}

static const char *which(bool first, const char *first_name, bool second, const char *second_name,
			 const char *both_name)
{
	if (first && second)
		return both_name;
	if (first || second)
		return first ? first_name : second_name;
	return "none";
}

void engines_describe_plan(const struct collector *collector, struct profile *profile)
{
	bool is_kernel = collector->options.engine == ENGINE_KERNEL;

	profile_set_fact(profile, "engine", is_kernel ? "kernel" : "agent");
	profile_set_fact(profile, "trigger",
			 is_kernel || collector->engines.trigger == TRIGGER_PERF ? "perf"
										 : "timer");
}

void engines_describe_use(struct output *output)
{
	batch_fact(output->batch, "engine",
		   xstrdup(which(output->used_agent, "agent", output->used_kernel, "kernel",
				 "agent,kernel")));
	batch_fact(output->batch, "trigger",
		   xstrdup(which(output->used_perf, "perf", output->used_timer, "timer",
				 "perf,timer")));
}

void engines_deinit(struct collector *collector)
{
	struct engines *engines = &collector->engines;

	follower_destroy(engines->burst);
	table_free(&engines->followers_by_id);
	perf_rings_destroy(engines->track_rings);
	perf_rings_destroy(engines->sample_rings);
	perf_rings_destroy(engines->system_rings);
}

int engines_track(struct collector *collector, struct output *output, int tid, bool is_launched)
{
	struct engines *engines = &collector->engines;
	struct follower *tracker;
	int err = -engines->perf_refusal;

	// A wakeup costs the target a step for every event on the ring, and attaching makes one for
	// each thread. So only a launched command wakes us; and not at a rate so low that its rings
	// need no hurry, and each wakeup would count.
	bool wakes_us =
		is_launched && (!collector->wall || collector->period < DOORBELL_PERIOD / 10);

	if (!err && !engines->track_rings)
		err = perf_rings_create(&perf_track_source, TRACK_RING_SIZE, is_launched,
					&engines->track_rings);
	if (!err)
		err = follower_create(engines->track_rings, PERF_TRACK, tid,
				      wakes_us ? DOORBELL_PERIOD : 0, is_launched, &tracker);
	if (err)
		return err;
	vec_push(&output->followers, tracker);
	engines->has_doorbell = wakes_us;
	return 0;
}

static int follow(struct engines *engines, struct perf_rings **rings, enum perf_purpose purpose,
		  int tid, int64_t period, struct follower **ret)
{
	size_t wish = (PERF_STACK_COPY_MAX + 1) *
		      (size_t)MAX(SAMPLE_RING_SPAN / period, SAMPLE_RING_LEAST);
	int err = 0;

	if (!*rings)
		err = perf_rings_create(&perf_sample_source,
					wish < SAMPLE_RING_MAX ? wish : SAMPLE_RING_MAX, false,
					rings);
	if (!err)
		err = follower_create(*rings, purpose, tid, period, engines->awaits_exec, ret);
	for (size_t i = 0; !err && i < (*ret)->count; i++)
		table_put_pointer(&engines->followers_by_id, (*ret)->events[i].id, *ret);
	return err;
}

static void unfollow(struct engines *engines, struct follower *follower)
{
	for (size_t i = 0; i < follower->count; i++)
		table_remove(&engines->followers_by_id, follower->events[i].id);
	follower_destroy(follower);
}

void engines_end_output(struct collector *collector, struct output *output)
{
	vec_each(follower, &output->followers)
		unfollow(&collector->engines, *follower);
	vec_free(&output->followers);
}

void engines_sample_system(struct collector *collector, struct output *output, int tid)
{
	struct engines *engines = &collector->engines;
	int64_t period = collector->period + collector->period / 29;
	struct follower *system;

	// A timer counts kernel time itself. If this fails, that time is marked [kernel].
	if (!engines->may_see_kernel || engines->trigger != TRIGGER_PERF ||
	    follow(engines, &engines->system_rings, PERF_SAMPLE_KERNEL, tid,
		   period > SYSTEM_PERIOD_MIN ? period : SYSTEM_PERIOD_MIN, &system))
		return;
	vec_push(&output->followers, system);
	output->samples_system = true;
}

static int follow_thread(struct engines *engines, const struct thread *thread, int64_t period,
			 struct follower **ret)
{
	// The id may be an agent's claim, and root can open an event on anybody.
	if (tgkill(thread->process->pid, thread->tid, 0) && errno == ESRCH)
		return -ESRCH;
	return follow(engines, &engines->sample_rings,
		      engines->may_see_kernel && !thread->process->output->samples_system
			      ? PERF_SAMPLE_BOTH
			      : PERF_SAMPLE_USER,
		      thread->tid, period, ret);
}

static void release_follower(struct engines *engines, struct thread *thread)
{
	if (thread->follower && !--thread->follower->users)
		unfollow(engines, thread->follower);
	thread->follower = NULL;
}

static int follow_process(struct collector *collector, struct process *process)
{
	process->has_unfollowed = false;
	table_each(slot, &process->threads) {
		struct thread *thread = slot->pointer;

		if (thread->follower)
			continue;
		int err = follow_thread(&collector->engines, thread, collector->period,
					&thread->follower);

		if (err && err != -ESRCH)
			return err;
		if (!err)
			thread->follower->users = 1;
	}
	return 0;
}

int engines_use_kernel(struct collector *collector, struct process *process, const char *reason)
{
	int err = -collector->engines.perf_refusal;

	if (!err)
		err = follow_process(collector, process);
	process->reason = reason;
	process->refusal = -err;
	if (!err) {
		process->sampler = SAMPLER_KERNEL;
		if (process->agent)
			agent_dismiss(process->agent);
	} else if (process->sampler == SAMPLER_AWAITED) {
		process->sampler = SAMPLER_NONE;
	}
	return err;
}

void engines_start_image(struct collector *collector, struct process *process,
			 const struct process *parent)
{
	bool inherits = parent && parent->sampler == SAMPLER_KERNEL;

	process->sampler = inherits || collector->options.engine == ENGINE_KERNEL ? SAMPLER_KERNEL
										  : SAMPLER_AWAITED;
	process->may_switch_to_agent = inherits && parent == process && parent->may_switch_to_agent;
	process->reason = NULL;
	process->noticed_at = 0;
	process->injection = INJECTION_NONE;
}

void engines_end_image(struct process *process)
{
	// An image that was over in a moment says nothing about how the recording was made.
	if (process->may_switch_to_agent && process->account.charged < AGENT_GRACE &&
	    process->output->used_agent)
		return;
	process->output->used_kernel |= process->sampler == SAMPLER_KERNEL;
	process->output->used_perf |=
		process->sampler == SAMPLER_KERNEL && !process->output->used_timer;
	if (process->reason && !process->refusal)
		batch_note(process->output->batch, "%s was sampled by the kernel, because %s.",
			   process->name, process->reason);
	else if (process->reason)
		batch_note(
			process->output->batch,
			"Some or all of %s shows as [unsampled], because %s and the kernel would "
			"not sample it (%s); see 'ringside doctor'.",
			process->name, process->reason, strerror(process->refusal));
}

void engines_note_agent(struct process *process)
{
	if (process->sampler != SAMPLER_AGENT || !process->agent)
		return;
	process->output->used_agent = true;
	process->output->used_perf |= process->agent->trigger == TRIGGER_PERF;
	process->output->used_timer |= process->agent->trigger == TRIGGER_TIMER;
}

void engines_meet_agent(struct collector *collector, struct process *process)
{
	struct engines *engines = &collector->engines;

	if (process->agent->trigger == TRIGGER_NONE)
		return;
	if (process->sampler == SAMPLER_KERNEL && !process->may_switch_to_agent) {
		agent_dismiss(process->agent);
		return;
	}
	table_each(slot, &process->threads)
		release_follower(engines, slot->pointer);
	process->sampler = SAMPLER_AGENT;
	process->may_switch_to_agent = false;
	process->reason = NULL;
	engines_note_agent(process);
}

void engines_start_thread(struct collector *collector, struct thread *thread,
			  const struct thread *creator)
{
	const struct follower *burst = collector->engines.burst;

	if (creator && creator->follower &&
	    (creator->follower->is_from_exec ||
	     thread->born - creator->follower->since > INHERITANCE_DOUBT)) {
		thread->follower = creator->follower;
		thread->follower->users++;
	}
	if (creator && burst && thread->born > burst->since)
		thread->burst = creator->burst;
	if (creator) {
		thread->creator_pid = creator->process->pid;
		thread->creator_tid = creator->tid;
	}
	thread->process->has_unfollowed |= !thread->follower;
}

static void consider_burst(struct collector *collector, const struct thread *ended, int64_t time)
{
	struct engines *engines = &collector->engines;
	struct process *process =
		table_get_pointer(&collector->processes, (uint32_t)ended->creator_pid);
	struct thread *creator = process ? process_thread(process, ended->creator_tid) : NULL;
	int64_t life = time - ended->born;

	if (!creator || ended->account.charged || life < BURST_PERIOD ||
	    life > 20 * collector->period || collector->period < 2 * BURST_PERIOD)
		return;
	if (time - creator->offspring_counted_since > BURST_LENGTH) {
		creator->offspring_counted_since = time;
		creator->unsampled_offspring = 0;
	}
	if (++creator->unsampled_offspring < BURST_OFFSPRING || engines->burst ||
	    time < engines->burst_allowed_at || collector->pace.is_paused ||
	    collector->pace.slowdown > 1 || collector->pace.debt)
		return;
	engines->burst_allowed_at = time + SECOND;
	if (!follow_thread(engines, creator, BURST_PERIOD, &engines->burst))
		creator->burst = ++engines->burst_serial;
}

void engines_end_thread(struct collector *collector, struct thread *thread, int64_t time)
{
	if (thread->follower && time < collector->merge.horizon)
		consider_burst(collector, thread, time);
	release_follower(&collector->engines, thread);
}

bool engines_want_sample(const struct collector *collector, const struct thread *thread,
			 const struct task_event *event)
{
	const struct engines *engines = &collector->engines;
	const struct process *process = thread->process;

	if (thread->is_settled || process->is_settled)
		return false; // Its account is closed, and what follows is charged with the rest.
	if (event->agent)
		return !thread->follower || event->time < thread->follower->since;
	const struct follower *follower =
		table_get_pointer(&engines->followers_by_id, event->sample.perf_id);

	if (follower && follower->purpose == PERF_SAMPLE_KERNEL)
		return process->sampler != SAMPLER_AGENT ||
		       process->agent->trigger != TRIGGER_TIMER;
	bool is_in_burst = engines->burst && thread->burst == engines->burst_serial &&
			   event->time >= engines->burst->since;

	return follower && follower == (is_in_burst ? engines->burst : thread->follower);
}

bool engines_miss_kernel_time(const struct collector *collector, const struct process *process)
{
	if (process->sampler == SAMPLER_KERNEL)
		return !collector->engines.may_see_kernel;
	return process->sampler == SAMPLER_AGENT && !process->output->samples_system &&
	       collector->engines.trigger == TRIGGER_PERF && !process->reason &&
	       (!process->agent || process->agent->trigger == TRIGGER_PERF);
}

// Returns when to look again.
static int64_t await_agent(struct collector *collector, struct process *process)
{
	int64_t now = collector->merge.horizon, used = procfs_cpu_time(process->pid);

	if (!process->noticed_at) {
		process->noticed_at = now;
		process->cpu_when_noticed = used;
	}
	if (used - process->cpu_when_noticed <
	    (process->maps_agent || !process_is_tracked(collector, process) ? AGENT_GRACE
									    : LOADER_GRACE))
		return now - process->noticed_at < 50 * MILLISECOND ? now + 2 * LOADER_GRACE
								    : INT64_MAX;
	if (injected_claim(collector, process))
		return INT64_MAX;
	process->may_switch_to_agent = true;
	engines_use_kernel(collector, process,
			   process->maps_agent ? "the agent could not be safe in it"
					       : "the agent could not be loaded into it");
	return INT64_MAX;
}

static void check_on_agent(struct collector *collector, struct process *process,
			   bool look_for_tracer)
{
	uint32_t retreat = process->agent->shared->retreat;
	const struct thread *thread = process_any_thread(process);
	bool is_running =
		thread && collector->merge.horizon - thread->seen_at < TRACER_LOOK_GAP / 2;

	// A debugger that has attached since the start would stop at each SIGTRAP. Samples then
	// stop coming; under strace they go on, and there is less hurry.
	if (look_for_tracer && (!is_running || collector->engines.tracer_looks % 8 == 0) &&
	    process->agent->trigger == TRIGGER_PERF &&
	    procfs_status_number(process->pid, 0, "TracerPid", 0))
		retreat = RETREAT_TRACED;
	if (retreat && retreat < RETREAT_COUNT && !process->reason)
		engines_use_kernel(collector, process, retreat_reasons[retreat]);
}

int64_t engines_review(struct collector *collector)
{
	struct engines *engines = &collector->engines;
	int64_t next = INT64_MAX;
	bool look_for_tracers = collector->merge.horizon >= engines->look_for_tracers_at;

	engines->tracer_looks += look_for_tracers;
	if (look_for_tracers)
		engines->look_for_tracers_at =
			collector->merge.horizon +
			TRACER_LOOK_GAP * (int64_t)(1 + collector->processes.count / 10);
	if (engines->burst && collector->merge.horizon - engines->burst->since > BURST_LENGTH) {
		unfollow(engines, engines->burst);
		engines->burst = NULL;
	}
	table_each(slot, &collector->processes) {
		struct process *process = slot->pointer;
		int64_t wanted = INT64_MAX;

		if (process->ended)
			continue;
		if (process->sampler == SAMPLER_AWAITED)
			wanted = await_agent(collector, process);
		else if (process->sampler == SAMPLER_AGENT)
			check_on_agent(collector, process, look_for_tracers);
		else if (process->sampler == SAMPLER_KERNEL && process->has_unfollowed)
			follow_process(collector, process);
		next = wanted < next ? wanted : next;
	}
	return next;
}
