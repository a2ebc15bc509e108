// A launched process is its agent's to sample. If it has run for a moment and no agent has spoken,
// whatever the reason, the kernel takes over; and an agent that finds it cannot be safe asks for
// that. thread_events.c carries the choice out.
#include "collector/sampling/engines.h"

#include "collector/os/kernel.h"
#include "collector/os/procfs.h"
#include "collector/os/remote_memory.h"
#include "collector/os/seccomp_probe.h"
#include "collector/sampling/code_search.h"
#include "common/base/clock.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOADER_GRACE (2 * MILLISECOND)      // CPU time to map the agent,
#define AGENT_GRACE (15 * MILLISECOND)      // and for it to speak.
#define TRACER_LOOK_GAP (100 * MILLISECOND) // For each ten processes.
#define REVIEW_ALL_GAP (100 * MILLISECOND)

static const char *const fallback_reasons[FALLBACK_COUNT] = {
	[FALLBACK_SIGNAL_USED] = "it uses SIGURG, which the agent samples with",
	[FALLBACK_SIGNAL_RECEIVED] = "it was sent SIGURG, which the agent samples with",
	[FALLBACK_SECCOMP] = "its seccomp filter forbids calls that the agent needs",
	[FALLBACK_TRACED] = "it is being traced",
	[FALLBACK_THREAD_SETUP] = "the agent could not prepare one of its threads",
	[FALLBACK_PRIVATE_LIBC] = "it loads a library that reaches libc past the agent",
	[FALLBACK_OWN_CALLS] =
		"it sets signal actions or seccomp filters with system calls of its own",
	[FALLBACK_GENERATED_CODE] = "it generates code",
	[FALLBACK_OWN_WAITS] = "it waits or maps code with system calls of its own",
	[FALLBACK_UNSEARCHED_CODE] = "it runs code that cannot be searched for system calls",
};

struct engines {
	const struct collector_options *options;
	struct capabilities capabilities;
	struct thread_events *events;
	struct agents *agents;
	struct injected *injected; // NULL unless an agent is injected.
	struct code_search *code_search;
	bool prefers_kernel;
	int64_t look_for_tracers_at, review_all_at;
	unsigned tracer_looks;
	bool system_is_off, system_needs_switch;
};

struct output_engines {
	bool used_agent, used_kernel, used_timer, used_perf;
};

struct process_engine {
	const char *reason;       // Why it is not simply its agent's to sample,
	int refusal;              // and the errno if the kernel would not either.
	bool may_switch_to_agent; // The kernel samples it only because no agent had spoken yet.
	int64_t noticed_at, cpu_when_noticed; // Of the current image.
	int64_t unsampled_when_asked;         // Whether it still has the agent's handler.
};

struct engines *engines_create(const struct collector_options *options,
			       struct capabilities capabilities, struct thread_events *events,
			       struct agents *agents)
{
	struct engines *engines = xcalloc(1, sizeof(*engines));

	*engines = (struct engines){ options,
				     capabilities,
				     events,
				     agents,
				     .code_search = code_search_create(),
				     .prefers_kernel = options->engine == ENGINE_KERNEL };
	return engines;
}

void engines_destroy(struct engines *engines)
{
	injected_destroy(engines->injected);
	code_search_destroy(engines->code_search);
	free(engines);
}

int engines_expect_agents(struct engines *engines, enum trigger trigger, struct error *error)
{
	const struct collector_options *options = engines->options;

	engines->agents->trigger = trigger ?: engines->agents->trigger;
	engines->agents->settings.trigger = trigger;
	if (agents_are_expected(engines->agents))
		return 0;
	bool is_auto = options->engine == ENGINE_AUTO && options->trigger != TRIGGER_TIMER;
	struct agent_settings settings = {
		.period = options_period(options),
		.trigger = trigger,
		.heap_interval = options->alloc_interval,
		.takes_custom = options_measure(options, MEASURE_CUSTOM),
		.send_maps = engines->capabilities.perf_refusal != 0,
		.send_command = options->place != NULL,
		.has_kernel_engine = !engines->capabilities.perf_refusal,
		.may_copy = remote_memory_is_allowed() && !seccomp_kills(SYS_get_robust_list),
		.may_yield = !engines->capabilities.perf_refusal && is_auto,
		.must_be_sure = is_auto && !options_need_calls(options),
	};

	return options_check_agent(options, error)
		       ?: agents_listen(engines->agents, settings, error);
}

int engines_allow_injection(struct engines *engines, struct binaries *binaries,
			    enum trigger trigger, struct error *error)
{
	engines->injected = engines->injected
				    ?: injected_create(engines->options, engines->agents,
						       engines->code_search, binaries);
	return engines_expect_agents(engines, trigger, error);
}

struct injected *engines_injected(const struct engines *engines)
{
	return engines->injected;
}

void engines_prefer_kernel(struct engines *engines, bool prefers_kernel)
{
	engines->prefers_kernel = prefers_kernel;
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

void engines_describe_plan(const struct engines *engines, struct profile *profile)
{
	bool is_kernel = engines->prefers_kernel;

	profile_set_fact(profile, "engine", is_kernel ? "kernel" : "agent");
	profile_set_fact(profile, "trigger",
			 is_kernel || engines->capabilities.trigger == TRIGGER_PERF ? "perf"
										    : "timer");
}

void engines_describe_use(const struct engines *engines, struct output *output)
{
	const struct output_engines *own = state_of(output, engines);
	int64_t period_min = event_sets_update_period_min(thread_events_sets(engines->events));
	size_t stack_size = event_sets_stack_size(thread_events_sets(engines->events));

	batch_fact(output->batch, "engine",
		   xstrdup(which(own->used_agent, "agent", own->used_kernel, "kernel",
				 "agent,kernel")));
	batch_fact(output->batch, "trigger",
		   xstrdup(which(own->used_perf, "perf", own->used_timer, "timer", "perf,timer")));
	if (own->used_agent && kernel_lack_for_agent())
		batch_note(output->batch, "%s.", kernel_lack_for_agent());
	if (own->used_perf && options_period(engines->options) < period_min)
		batch_note(
			output->batch,
			"kernel.perf_event_max_sample_rate is %ld, so the rate was lowered to %.0f "
			"Hz; each sample then weighs more, so totals stay right.",
			procfs_setting("kernel/perf_event_max_sample_rate", 0),
			(double)SECOND / (double)period_min);
	if (own->used_kernel && stack_size < PERF_STACK_COPY_MAX / 8 * 7)
		batch_note(
			output->batch,
			"The kernel copied only %zu KB of each stack, for lack of locked memory; "
			"raise 'ulimit -l' if stacks show as [truncated].",
			stack_size >> 10);
	if (engines->injected)
		injected_describe(engines->injected, output);
}

void engines_sample_launched(struct engines *engines, struct process *process)
{
	if (engines->capabilities.trigger != TRIGGER_PERF) // A timer counts kernel time itself.
		return;
	thread_events_sample_system(engines->events, process);
	thread_events_review(engines->events, process);
}

int engines_use_kernel(struct engines *engines, struct process *process, const char *reason)
{
	enum sampler before = process_sampler(process);

	thread_events_stop_signals(engines->events, process);
	process_set_sampler(process, SAMPLER_KERNEL);
	int err = -engines->capabilities.perf_refusal
			  ?: thread_events_review(engines->events, process);

	process->engine->reason = reason;
	process->engine->refusal = -err;
	if (err)
		process_set_sampler(process, before == SAMPLER_AWAITED ? SAMPLER_NONE : before);
	else if (process->agent)
		agent_dismiss(process->agent);
	return err;
}

void engines_use_kernel_meanwhile(struct engines *engines, struct process *process,
				  const char *reason)
{
	process_set_sampler(process, SAMPLER_AWAITED);
	process->engine->may_switch_to_agent = true;
	engines_use_kernel(engines, process, reason);
}

void engines_note_binary(struct engines *engines, struct process *process, struct binary *binary)
{
	if (engines->agents->trigger)
		code_search_add(engines->code_search, process, binary);
}

void engines_start_image(struct engines *engines, struct process *process,
			 const struct process *parent)
{
	bool inherits = parent && process_sampler(parent) == SAMPLER_KERNEL;

	process_set_sampler(process,
			    inherits || engines->prefers_kernel ? SAMPLER_KERNEL : SAMPLER_AWAITED);
	*state_of(process, engine) = (struct process_engine){ .may_switch_to_agent = inherits };
	if (parent == process)
		thread_events_note_exec(engines->events, process);
	code_search_start_image(process, parent);
	injected_expect_agent(process, false);
}

static bool agent_could_go_on(const char *reason)
{
	return reason == fallback_reasons[FALLBACK_UNSEARCHED_CODE] ||
	       reason == fallback_reasons[FALLBACK_OWN_WAITS];
}

void engines_end_image(struct process *process)
{
	struct output_engines *use = state_of(process->output, engines);

	// An image that was over in a moment says nothing about how the recording was made.
	if (process->engine->may_switch_to_agent && process->cpu.charged < AGENT_GRACE &&
	    use->used_agent)
		return;
	use->used_kernel |= process_sampler(process) == SAMPLER_KERNEL;
	use->used_perf |= process_sampler(process) == SAMPLER_KERNEL && !use->used_timer;
	// For every JIT this is the ordinary way.
	if (process->engine->reason == fallback_reasons[FALLBACK_GENERATED_CODE] &&
	    !process->engine->refusal)
		return;
	if (process->engine->reason && !process->engine->refusal)
		batch_note(process->output->batch, "%s was sampled by the kernel, because %s.",
			   process->name, process->engine->reason);
	else if (process->engine->reason)
		batch_note(
			process->output->batch,
			"Some or all of %s shows as [unsampled], because %s and the kernel would "
			"not sample it (%s); see 'ringside doctor'%s.",
			process->name, process->engine->reason, strerror(process->engine->refusal),
			agent_could_go_on(process->engine->reason) ? ", or add `--engine agent`"
								   : "");
}

static void note_agent(struct process *process)
{
	struct output_engines *use = state_of(process->output, engines);

	if (process_sampler(process) != SAMPLER_AGENT || !process->agent)
		return;
	use->used_agent = true;
	use->used_perf |= process->agent->trigger == TRIGGER_PERF;
	use->used_timer |= process->agent->trigger == TRIGGER_TIMER;
}

void engines_note_move(struct process *process, struct output *from)
{
	thread_events_share_system(from, process->output);
	note_agent(process);
}

void engines_accept_agent(struct engines *engines, struct process *process)
{
	if (process->agent->trigger == TRIGGER_NONE)
		return;
	if (process_sampler(process) == SAMPLER_KERNEL && !process->engine->may_switch_to_agent) {
		agent_dismiss(process->agent);
		return;
	}
	if (process->agent->trigger == TRIGGER_TIMER)
		thread_events_stop_kernel(engines->events, process);
	process_set_sampler(process, SAMPLER_AGENT);
	process->engine->may_switch_to_agent = false;
	process->engine->reason = NULL;
	note_agent(process);
}

bool engines_miss_kernel_time(const struct engines *engines, const struct process *process)
{
	if (process_sampler(process) == SAMPLER_KERNEL)
		return !engines->capabilities.may_see_kernel;
	if (process_sampler(process) == SAMPLER_NONE ||
	    engines->capabilities.trigger != TRIGGER_PERF)
		return false;
	return !process->engine->reason &&
	       (!thread_events_cover_system(process->output) ||
		(process->agent && process->agent->shared->times_calls));
}

// Returns when to look again.
static int64_t await_agent(struct engines *engines, struct process *process)
{
	int64_t now = process->tasks->now, used = procfs_cpu_time(process->pid);

	if (!process->engine->noticed_at) {
		process->engine->noticed_at = now;
		process->engine->cpu_when_noticed = used;
	}
	if (used - process->engine->cpu_when_noticed <
	    (process->maps_agent || !process_is_tracked(process) ? AGENT_GRACE : LOADER_GRACE))
		return now - process->engine->noticed_at < 50 * MILLISECOND ? now + 2 * LOADER_GRACE
									    : INT64_MAX;
	if (engines->injected && engines->capabilities.perf_refusal)
		injected_request(engines->injected, process, used);
	else
		engines_use_kernel_meanwhile(engines, process,
					     process->maps_agent
						     ? "the agent could not be safe in it"
						     : "the agent could not be loaded into it");
	return INT64_MAX;
}

// Asked whenever more time has gone unsampled. Samples of kernel time may be coming all the while.
static bool has_lost_handler(struct process *process, const struct thread *thread)
{
	int64_t unsampled = thread && thread->sampler ? thread_unsampled(thread) : 0;

	if (unsampled <= AGENT_GRACE || unsampled == process->engine->unsampled_when_asked ||
	    !process->agent->shared->takes_signal)
		return false;
	process->engine->unsampled_when_asked = unsampled;
	return !procfs_status_has_signal(process->pid, 0, "SigCgt:", SAMPLE_SIGNAL);
}

// Why the kernel should take over, or NULL.
static const char *find_hazard(struct engines *engines, struct process *process,
			       bool look_for_tracer)
{
	struct shared_header *shared = process->agent->shared;
	uint32_t fallback = shared->fallback;
	const struct thread *thread = process_any_thread(process);
	bool is_running = thread && process->tasks->now - thread->seen_at < TRACER_LOOK_GAP / 2;

	if (code_search_is_pending(process) &&
	    code_search_has_found(engines->code_search, process)) {
		shared->has_own_calls = true;
		agent_dismiss(process->agent);
		return fallback_reasons[FALLBACK_OWN_CALLS];
	}
	if (fallback)
		return fallback < FALLBACK_COUNT ? fallback_reasons[fallback] : NULL;
	if (has_lost_handler(process, thread))
		return "it has taken the agent's signal handler away";
	// Under a tracer each sample costs two stops of the thread.
	if (look_for_tracer && !(is_running && engines->tracer_looks % 8) && shared->has_events &&
	    procfs_status_number(process->pid, 0, "TracerPid", 0))
		return fallback_reasons[FALLBACK_TRACED];
	return NULL;
}

static void check_on_agent(struct engines *engines, struct process *process, bool look_for_tracer)
{
	struct shared_header *shared = process->agent->shared;
	bool was_pending = code_search_is_pending(process);
	const char *hazard =
		process->engine->reason ? NULL : find_hazard(engines, process, look_for_tracer);

	if (was_pending && !code_search_is_pending(process))
		thread_events_request_review(process);
	// Having seen the agent's own mapping, we have seen those of its start.
	if (!shared->is_searched && process->maps_agent && !code_search_is_pending(process))
		shared->is_searched = true;
	if (hazard)
		engines_use_kernel(engines, process, hazard);
	else if (shared->has_events && (shared->holds_off || shared->fallback))
		thread_events_stop_signals(engines->events, process);
}

static void give_events(struct engines *engines, struct process *process)
{
	int err = engines->capabilities.perf_refusal
			  ? 0
			  : thread_events_review(engines->events, process);

	if (err && !process->engine->refusal) {
		process->engine->reason =
			process->engine->reason ?: "a thread needed a new perf event";
		process->engine->refusal = -err;
	}
}

static bool needs_system_events(const struct process *process)
{
	return !process->ended && process_sampler(process) != SAMPLER_KERNEL;
}

// The events for kernel time go with the agents' samples. While the kernel engine has every
// process, they would only be one more timer to set at each thread switch.
static void review_system_events(struct engines *engines, struct tasks *tasks, bool reviews_all)
{
	bool is_needed = false;

	if (reviews_all) {
		table_each(slot, &tasks->processes)
			if ((is_needed = needs_system_events(slot->pointer)))
				break;
	} else if (engines->system_is_off) {
		each_active(process, tasks)
			is_needed |= needs_system_events(process);
	} else {
		return;
	}
	bool changes = is_needed == engines->system_is_off;

	// A copy that is inherited just as we switch misses the switch, so it is repeated.
	if (!changes && !(reviews_all && engines->system_needs_switch))
		return;
	event_sets_switch_system(thread_events_sets(engines->events), is_needed);
	engines->system_is_off = !is_needed;
	engines->system_needs_switch = changes;
}

int64_t engines_step(struct engines *engines, struct tasks *tasks)
{
	int64_t now = tasks->now, active_count = 0;
	bool look_for_tracers = now >= engines->look_for_tracers_at;
	bool reviews_all = now >= engines->review_all_at && agents_are_expected(engines->agents);
	int64_t next = code_search_step(engines->code_search) ? now : INT64_MAX;

	thread_events_end_burst(engines->events, now);
	review_system_events(engines, tasks, reviews_all);
	each_active(process, tasks) {
		int64_t wanted = INT64_MAX;

		if (process->ended)
			continue;
		if (process_sampler(process) == SAMPLER_AWAITED)
			wanted = await_agent(engines, process);
		else if (process_sampler(process) == SAMPLER_AGENT)
			check_on_agent(engines, process, look_for_tracers);
		if (reviews_all || thread_events_need_review(process))
			give_events(engines, process);
		next = MIN(next, wanted);
		active_count++;
	}
	engines->tracer_looks += look_for_tracers;
	if (look_for_tracers)
		engines->look_for_tracers_at = now + TRACER_LOOK_GAP * (1 + active_count / 10);
	if (reviews_all)
		engines->review_all_at = now + REVIEW_ALL_GAP;
	int64_t wanted = engines->injected ? injected_step(engines->injected, tasks) : INT64_MAX;

	return MIN(next, wanted);
}
