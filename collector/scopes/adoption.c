#include "collector/scopes/adoption.h"

#include "collector/tasks/binaries.h"
#include "collector/tasks/mappings.h"
#include "common/base/clock.h"

#include <errno.h>
#include <unistd.h>

#define SLICE (5 * MILLISECOND)       // Of adopting, between two passes.
#define FORK_DOUBT (30 * MILLISECOND) // The record of a fork this recent may be on its way.
#define COUNTED_AGE_MAX (2 * SECOND)  // One that is found this young has all its time counted.

int adoption_init(struct adoption *adoption, const struct scope_parts *parts, struct output *output,
		  const struct targets *targets, struct error *error)
{
	const struct lifecycle *lifecycle = parts->lifecycle;
	int refusal = parts->capabilities.perf_refusal;

	*adoption = (struct adoption){
		parts,
		output,
		targets,
		.tracking = { .parts = parts, .output = output },
		.children = { .lifecycle = lifecycle, .output = output },
		.entering = { .parts = parts, .output = output, .targets = targets },
		.follows_trees = true,
		.started_at = clock_now()
	};
	engines_prefer_kernel(lifecycle->engines, !refusal);
	if (!refusal)
		return 0;
	if (!lifecycle->options->stays_outside)
		return engines_allow_injection(lifecycle->engines, lifecycle->tasks->binaries,
					       parts->capabilities.trigger, error);
	char *why = capabilities_explain_refusal(refusal);

	fail(error, refusal, "--all needs perf, which is refused here: %s", why);
	free(why);
	return -refusal;
}

void adoption_deinit(struct adoption *adoption)
{
	children_deinit(&adoption->children);
	vec_free(&adoption->waiting);
	table_free(&adoption->refused);
	table_free(&adoption->named);
	entering_deinit(&adoption->entering);
}

int adoption_explain(int err, int pid, struct error *error)
{
	if (err == -EMFILE || err == -ENFILE)
		return fail(
			error, -err,
			"there are too few descriptors for the perf events; raise 'ulimit -Hn'");
	if (err == -ENOMEM)
		return fail(error, -err,
			    "the kernel's rings do not fit in the locked memory that "
			    "this user has left; raise 'ulimit -l', or end another profiler");
	if (!pid)
		return fail(error, -err,
			    "cannot open a perf event on each CPU: %s; see 'ringside doctor'",
			    strerror(-err));
	if (err == -EACCES || err == -EPERM)
		return fail(error, -err,
			    "process %d belongs to another user or has changed its "
			    "privileges; run ringside as root, with sudo",
			    pid);
	return fail(error, -err, "cannot attach to process %d: %s; see 'ringside doctor %d'", pid,
		    strerror(-err), pid);
}

static void add_children(struct adoption *adoption, struct process *process, bool is_new)
{
	id_list children = { 0 };

	table_each(slot, &process->threads)
		procfs_children(process->pid, (int)slot->key, &children);
	process->has_forked |= children.count > 0;
	vec_each(child, &children) {
		adoption_add(adoption, *child);
		// Until it is adopted, since it may end first.
		if (!is_new && !tasks_find(process->tasks, *child))
			children_set_outsider(&adoption->children, *child, true);
	}
	vec_free(&children);
}

static int adopt(struct adoption *adoption, int pid, const struct task_stat *stat, bool is_named,
		 enum agent_need agent)
{
	const struct lifecycle *lifecycle = adoption->parts->lifecycle;
	bool is_new = stat->born > MAX(adoption->started_at, clock_now() - COUNTED_AGE_MAX);

	binaries_set_root(lifecycle->tasks->binaries, pid);
	tracking_make_room(&adoption->tracking, (size_t)stat->thread_count);
	struct process *process = lifecycle_adopt(lifecycle, adoption->output, pid, stat, is_new);

	if (thread_events_are_per_cpu(lifecycle->events) && agent == NEEDS_SAMPLES)
		accounts_reopen(process);
	injected_expect_agent(process, agent);
	int err = tracking_add(&adoption->tracking, process, agent == NEEDS_SAMPLES);

	process_find_root(process);
	mappings_look_again(process);
	if (adoption->follows_trees && !adoption->targets->skips_children)
		add_children(adoption, process, is_new);
	if (adoption->follows_trees)
		children_note_adopted(&adoption->children, process, stat, is_new);
	if (is_named || stat->born < adoption->started_at)
		entering_add(&adoption->entering, process, is_named);
	if (agent == NEEDS_SAMPLES || adoption->parts->capabilities.perf_refusal)
		return err;
	return engines_use_kernel(lifecycle->engines, process, NULL) ?: err;
}

int adoption_inject_named(struct adoption *adoption, struct error *error)
{
	vec_each(pid, &adoption->targets->pids) {
		if (table_get(&adoption->named, (uint32_t)*pid))
			continue;
		binaries_set_root(adoption->parts->lifecycle->tasks->binaries,
				  procfs_living_thread(*pid));
		int agent = entering_inject_named(&adoption->entering, *pid, error);

		if (agent < 0)
			return agent;
		table_put(&adoption->named, (uint32_t)*pid, (uint64_t)agent + 1);
	}
	return 0;
}

int adoption_take_named(struct adoption *adoption, struct error *error)
{
	struct task_stat stat;

	table_each(slot, &adoption->named) {
		procfs_stat((int)slot->key, 0, &stat);
		int err = adopt(adoption, (int)slot->key, &stat, true, slot->value - 1);

		if (err)
			return adoption_explain(err, (int)slot->key, error);
	}
	// One may have come before its parent.
	each_process(process, adoption->parts->lifecycle->tasks, adoption->output)
		children_find_parent(&adoption->children, process);
	return 0;
}

void adoption_add(struct adoption *adoption, int pid)
{
	if (!tasks_find(adoption->parts->lifecycle->tasks, pid))
		vec_push(&adoption->waiting, pid);
}

struct process *adoption_take_now(struct adoption *adoption, int pid)
{
	struct task_stat stat;

	procfs_stat(pid, 0, &stat);
	adopt(adoption, pid, &stat, false, NEEDS_NO_AGENT);
	return tasks_find(adoption->parts->lifecycle->tasks, pid);
}

static bool is_refused(struct adoption *adoption, int pid, const struct task_stat *stat)
{
	if (table_get(&adoption->refused, (uint32_t)pid) == (uint64_t)stat->start_ticks + 1)
		return true;
	int err = adoption->parts->capabilities.perf_refusal
			  ? (kill(pid, 0) ? -errno : 0)
			  : perf_probe(PERF_SAMPLE_USER,
				       stat->state == 'Z' ? procfs_living_thread(pid) : pid);

	if (err != -EACCES && err != -EPERM)
		return false;
	table_put(&adoption->refused, (uint32_t)pid, (uint64_t)stat->start_ticks + 1);
	return true;
}

// Returns false if it is to be tried again after the next pass.
static bool try_to_take(struct adoption *adoption, int pid)
{
	struct tasks *tasks = adoption->parts->lifecycle->tasks;
	struct task_stat stat;

	if (tasks_find(tasks, pid)) {
		children_set_outsider(&adoption->children, pid, false);
		return true;
	}
	if (procfs_stat(pid, 0, &stat))
		return true;
	const struct process *parent = tasks_find(tasks, stat.parent_pid);

	if (parent && process_is_tracked(parent) && !adoption->targets->skips_children &&
	    stat.born > tasks->now - FORK_DOUBT)
		return false;
	if (!task_stat_has_ended(&stat) &&
	    (!adoption->follows_trees ||
	     (pid != getpid() && !stat.is_kernel_thread && !is_refused(adoption, pid, &stat))))
		adopt(adoption, pid, &stat, false, NEEDS_NO_AGENT);
	else if (parent && adoption->follows_trees)
		children_set_outsider(&adoption->children, pid, true);
	return true;
}

int64_t adoption_step(struct adoption *adoption)
{
	int64_t stop_at = clock_now() + SLICE;
	size_t kept = 0, taken = 0;

	// In the order in which they were found, so that parents mostly come first.
	for (; taken < adoption->waiting.count && clock_now() < stop_at; taken++) {
		int pid = adoption->waiting.items[taken];

		if (!try_to_take(adoption, pid))
			adoption->waiting.items[kept++] = pid;
	}
	bool has_more = taken < adoption->waiting.count;

	while (taken < adoption->waiting.count)
		adoption->waiting.items[kept++] = adoption->waiting.items[taken++];
	adoption->waiting.count = kept;
	return has_more ? 0 : entering_step(&adoption->entering);
}

bool adoption_excludes(const struct adoption *adoption, int pid)
{
	return adoption->targets->skips_children || pid == getpid() ||
	       children_is_outsider(&adoption->children, pid);
}

void adoption_note_end(struct adoption *adoption, struct process *process)
{
	entering_note_end(&adoption->entering, process);
	if (adoption->follows_trees)
		children_note_end(&adoption->children, process);
}

void adoption_describe(struct adoption *adoption)
{
	if (adoption->refused.count)
		batch_note(
			adoption->output->batch,
			"Processes that belong to another user or have changed their privileges are "
			"left out (%zu); root can record them.",
			adoption->refused.count);
	table_clear(&adoption->refused);
}
