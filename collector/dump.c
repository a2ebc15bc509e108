#include "collector/dump.h"

#include "collector/runtimes/runtimes.h"
#include "collector/scopes/command.h"
#include "collector/scopes/groups.h"
#include "collector/scopes/matching.h"
#include "collector/snapshot/take.h"
#include "collector/tasks/binaries.h"
#include "collector/tasks/mappings.h"

#include <unistd.h>

static int choose(const struct targets *targets, id_list *pids, struct error *error)
{
	struct matching matching = { .targets = targets };
	struct groups *groups;
	int err = groups_create(targets, &groups, error);

	if (err)
		return err;
	const folder_list *folders = groups_find(groups, clock_now());

	vec_each(pid, &targets->pids)
		vec_push(pids, *pid);
	vec_each(folder, folders)
		cgroup_members(*folder, pids);
	if (targets->is_host && !geteuid())
		procfs_processes(pids);
	else if (targets->is_host || targets->name)
		matching_scan(&matching, clock_now(), pids);
	matching_deinit(&matching);
	groups_destroy(groups);
	return 0;
}

static void note_mapping(void *runtimes, struct process *process, const struct mapping *mapping,
			 struct binary *binary)
{
	(void)binary;
	runtimes_note_mapping(runtimes, process, mapping);
}

// Appends its children to `children`, unless that is NULL.
static void add_process(struct tasks *tasks, struct output *output, int pid, id_list *children)
{
	struct task_stat stat;
	id_list tids = { 0 };

	if (pid == getpid() || tasks_find(tasks, pid) || procfs_stat(pid, 0, &stat) ||
	    stat.is_kernel_thread || task_stat_has_ended(&stat))
		return;
	struct process *process = process_create(tasks, output, pid, stat.name, stat.born);

	procfs_threads(pid, &tids);
	vec_each(tid, &tids) {
		if (*tid == pid && stat.is_exiting)
			continue;
		thread_read_name(thread_create(process, *tid, process->name, stat.born));
		if (children)
			procfs_children(pid, *tid, children);
	}
	vec_free(&tids);
	binaries_set_root(tasks->binaries, procfs_living_thread(pid));
	process_find_root(process);
	mappings_look_again(process);
	runtimes_step(process, 1);
}

static void drop_processes(struct tasks *tasks)
{
	process_list processes = tasks_list_active(tasks);

	vec_each(process, &processes) {
		thread_list threads = process_threads(*process);

		runtimes_end_image(*process, false, tasks->now);
		vec_each(thread, &threads)
			thread_destroy(*thread);
		vec_free(&threads);
		process_destroy(*process);
	}
	vec_free(&processes);
}

int dump_targets(const struct targets *targets, struct snapshot **ret, struct error *error)
{
	struct collector_options options = { .measures = WALL_MEASURES,
					     .hz = COLLECTOR_HZ_MIN,
					     .wall_hz = COLLECTOR_HZ_MIN,
					     .engine = ENGINE_KERNEL,
					     .stays_outside = true };
	struct runtimes runtimes = { .options = &options };
	struct outputs outputs = { 0 };
	struct tasks tasks;
	id_list pids = { 0 };
	int err = choose(targets, &pids, error) ?: outputs_init(&outputs, error);

	if (err) {
		vec_free(&pids);
		return err;
	}
	command_raise_descriptor_limit();
	runtimes.readers = readers_create();
	tasks_init(&tasks);
	tasks.on_mapping = note_mapping;
	tasks.context = &runtimes;
	tasks.now = clock_now();
	struct output *output = output_create(&outputs, false, tasks.now);

	for (size_t i = 0; i < pids.count; i++)
		add_process(&tasks, output, pids.items[i], targets->skips_children ? NULL : &pids);
	*ret = snapshot_take(&tasks, output, outputs.symbolizer, runtimes.readers);
	__auto_type notes = output->batch->notes; // The runtimes', such as of an unknown version.

	memset(&output->batch->notes, 0, sizeof(notes));
	drop_processes(&tasks);
	readers_destroy(runtimes.readers);
	output_destroy(&outputs, output);
	outputs_deinit(&outputs);
	snapshot_finish(*ret);
	vec_each(note, &notes) {
		profile_add_note((*ret)->profile, *note);
		free(*note);
	}
	vec_free(&notes);
	if (runtimes.outside_note)
		profile_add_note((*ret)->profile, runtimes.outside_note);
	tasks_deinit(&tasks);
	vec_free(&pids);
	return 0;
}
