#include "collector/scopes/entering.h"

#include "collector/binary/contents.h"
#include "collector/tasks/binaries.h"
#include "collector/tasks/mappings.h"
#include "common/base/clock.h"

#include <errno.h>
#include <unistd.h>

#define SLICE (5 * MILLISECOND)         // Of looking at processes, between two passes.
#define PROGRAM_AGE (500 * MILLISECOND) // A new program has loaded its runtime by then.

struct plan {
	enum agent_need need;
	const char *library; // Of its runtime, or NULL.
	const char *heap_library;
	bool samples_own_heap;
};

void entering_deinit(struct entering *entering)
{
	vec_free(&entering->waiting);
	table_free(&entering->images);
}

static bool asks_for_signals(const struct collector_options *options)
{
	return options->engine == ENGINE_AGENT || options->trigger == TRIGGER_TIMER;
}

static bool may_enter(const struct collector_options *options)
{
	return !options->stays_outside && options->engine != ENGINE_KERNEL;
}

// By its runtime, and by whether any of its code includes ringside.h.
static struct plan plan_by_mappings(const struct tasks *tasks, int pid)
{
	const struct process *process = tasks_find(tasks, pid);
	const struct thread *known = process ? process_any_thread(process) : NULL;
	int tid = known ? known->tid : procfs_living_thread(pid);
	size_t size;
	char *maps = procfs_read_whole(pid, tid, "maps", &size), *cursor = maps;
	struct plan plan = { .need = NEEDS_NO_AGENT };

	for (struct mapping mapping; maps && procfs_next_mapping(&cursor, &mapping);) {
		struct binary *binary = binaries_find(tasks->binaries, tid, NULL, &mapping);
		const struct elf *elf = binary_elf(binary);

		plan.samples_own_heap |= runtimes_sample_own_heap(binary);
		plan.library = plan.library ?: runtimes_library_for(&mapping);
		plan.heap_library = plan.heap_library ?: runtimes_heap_library_for(&mapping);
		if (elf && elf_section_named(elf, ".note.ringside"))
			plan.need = NEEDS_CALLS;
	}
	free(maps);
	return plan;
}

// Where perf is refused, one that is not named gets its agent only when it uses CPU time.
static struct plan make_plan(const struct scope_parts *parts, int pid, bool is_named)
{
	const struct collector_options *options = parts->lifecycle->options;
	struct plan plan = plan_by_mappings(parts->lifecycle->tasks, pid);

	if (plan.samples_own_heap ? options_measure(options, MEASURE_CUSTOM)
				  : options_need_calls(options))
		plan.need = NEEDS_CALLS;
	if (asks_for_signals(options) || plan.library ||
	    (parts->capabilities.perf_refusal && (is_named || plan.need)))
		plan.need = NEEDS_SAMPLES;
	if (!plan.library && options->alloc_interval)
		plan.library = plan.heap_library;
	return plan;
}

static int get_ready(struct entering *entering, enum agent_need need, struct error *error)
{
	const struct scope_parts *parts = entering->parts;

	if (need == NEEDS_SAMPLES) {
		if (!entering->has_announced && entering->targets->on_injection)
			entering->targets->on_injection();
		entering->has_announced = true;
	}
	return engines_allow_injection(
		parts->lifecycle->engines, parts->lifecycle->tasks->binaries,
		need == NEEDS_SAMPLES ? parts->capabilities.trigger : TRIGGER_NONE, error);
}

static const char *consequence(const struct scope_parts *parts, enum agent_need need)
{
	if (parts->capabilities.perf_refusal)
		return "CPU time shows as [unsampled] until the agent can be injected";
	if (options_need_calls(parts->lifecycle->options))
		return "A process's allocations and custom samples are missing";
	return need == NEEDS_SAMPLES ? "Only native frames are shown"
				     : "The program's labels and markers are missing";
}

static void explain_lack_of_perf(int refusal, struct error *error)
{
	char *why = capabilities_explain_refusal(refusal);

	fail(error, refusal, "%s. That needs perf, which is refused here: %s", error->text, why);
	free(why);
}

int entering_inject_named(struct entering *entering, int pid, struct error *error)
{
	const struct scope_parts *parts = entering->parts;
	const struct lifecycle *lifecycle = parts->lifecycle;
	struct plan plan =
		may_enter(lifecycle->options) ? make_plan(parts, pid, true) : (struct plan){ 0 };
	int refusal = parts->capabilities.perf_refusal;

	if (!plan.need)
		return NEEDS_NO_AGENT;
	int err = get_ready(entering, plan.need, error)
			  ?: injected_start(engines_injected(lifecycle->engines), pid, plan.library,
					    error);

	if (!err && plan.need == NEEDS_SAMPLES) // So the agents of its children are waited for.
		engines_prefer_kernel(lifecycle->engines, false);
	if (!err)
		return (int)plan.need;
	if (refusal && strstr(error->text, "--engine kernel"))
		explain_lack_of_perf(refusal, error);
	if (plan.need == NEEDS_CALLS && options_need_calls(lifecycle->options))
		return fail(error, -err, "the modes alloc and custom need the agent, but %s",
			    error->text);
	if (asks_for_signals(lifecycle->options) || options_need_calls(lifecycle->options) ||
	    (refusal && err != -ETIMEDOUT))
		return err;
	batch_note(entering->output->batch, "%s: %s.", consequence(parts, plan.need), error->text);
	return NEEDS_NO_AGENT;
}

void entering_add(struct entering *entering, const struct process *process, bool is_named)
{
	if (!may_enter(entering->parts->lifecycle->options) || process->is_kernel_thread ||
	    process->pid == getpid())
		return;
	table_put(&entering->images, (uint32_t)process->pid, (uint64_t)process->image_at);
	if (!is_named)
		vec_push(&entering->waiting, process->pid);
}

void entering_note_end(struct entering *entering, const struct process *process)
{
	table_remove(&entering->images, (uint32_t)process->pid);
}

static bool has_been_added(const struct entering *entering, const struct process *process)
{
	return table_get(&entering->images, (uint32_t)process->pid) == (uint64_t)process->image_at;
}

static void begin(struct entering *entering, struct process *process)
{
	const struct lifecycle *lifecycle = entering->parts->lifecycle;
	struct plan plan = make_plan(entering->parts, process->pid, false);
	struct error ignored;

	if (!plan.need || get_ready(entering, plan.need, &ignored))
		return;
	if (plan.need == NEEDS_SAMPLES && !entering->parts->capabilities.perf_refusal) {
		if (thread_events_are_per_cpu(lifecycle->events))
			accounts_reopen(process);
		mappings_read_again(
			process); // Its code is searched only if it is to have an agent.
		engines_prefer_kernel(lifecycle->engines, false);
		engines_use_kernel_meanwhile(lifecycle->engines, process, NULL);
	}
	injected_begin(engines_injected(lifecycle->engines), process, plan.library,
		       consequence(entering->parts, plan.need));
}

static bool is_injecting(const struct entering *entering)
{
	return injected_is_busy(engines_injected(entering->parts->lifecycle->engines));
}

int64_t entering_step(struct entering *entering)
{
	struct tasks *tasks = entering->parts->lifecycle->tasks;
	int64_t stop_at = clock_now() + SLICE;

	// A service is to look the same after a restart, or an exec.
	if (may_enter(entering->parts->lifecycle->options))
		each_active(process, tasks)
			if (tasks->now - process->image_at >= PROGRAM_AGE && !process->maps_agent &&
			    !has_been_added(entering, process))
				entering_add(entering, process, false);
	while (entering->waiting.count && !is_injecting(entering) && clock_now() < stop_at) {
		struct process *process =
			tasks_find(tasks, entering->waiting.items[--entering->waiting.count]);

		if (process && process_lives(process) && has_been_added(entering, process) &&
		    !process->agent && !injected_is_expected(process))
			begin(entering, process);
	}
	if (!entering->waiting.count)
		return INT64_MAX;
	return is_injecting(entering) ? tasks->now + SLICE : tasks->now;
}

bool entering_is_busy(const struct entering *entering)
{
	return entering->waiting.count || is_injecting(entering);
}
