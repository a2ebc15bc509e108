#include "collector/runtimes/runtimes.h"

#include "collector/runtimes/dotnet/dotnet.h"
#include "collector/runtimes/generated/generated.h"
#include "collector/runtimes/go/go.h"
#include "collector/runtimes/jvm/jvm.h"
#include "collector/runtimes/node/node.h"
#include "collector/runtimes/python/python.h"
#include "collector/runtimes/ruby/ruby.h"
#include "collector/unwind/guide.h"

#include <sys/param.h>

// A stack is mended in this order.
static const struct runtime *const list[] = {
	&python_runtime, // First, since it needs the frames as the unwinder left them.
	&go_runtime,
	&jvm_runtime,
	&ruby_runtime,
	&dotnet_runtime,
	&node_runtime,
	&generated_runtime, // Last, since the others build on it.
	NULL,
};

// Visits the index of each runtime that has started in the process and has the hook.
#define each_started(i, process, hook)                                                             \
	for (size_t i = 0; (process)->runtime_host && list[i]; (i)++)                              \
		if ((process)->runtime_host->states[i] && list[i]->hook)

static struct guide *guide(const struct process *process, int64_t time)
{
	struct guide *first = NULL, **link = &first;

	each_started(i, process, guide) {
		*link = list[i]->guide(process->runtime_host->states[i], time);
		link = &(*link)->next;
	}
	*link = NULL;
	return first;
}

static void mend_stack(const struct process *process, struct unwound_stack *stack)
{
	each_started(i, process, mend_stack)
		list[i]->mend_stack(process->runtime_host->states[i], stack);
}

static void copy_blocked(struct thread *thread)
{
	each_started(i, thread->process, copy_blocked)
		list[i]->copy_blocked(thread->process->runtime_host->states[i], thread);
}

static bool awaits_lock(struct thread *thread)
{
	each_started(i, thread->process, awaits_lock)
		if (list[i]->awaits_lock(thread->process->runtime_host->states[i], thread))
			return true;
	return false;
}

static bool find_lock(struct thread *thread, uint64_t futex, struct runtime_lock *lock)
{
	each_started(i, thread->process, find_lock)
		if (list[i]->find_lock(thread->process->runtime_host->states[i], thread, futex,
				       lock))
			return true;
	return false;
}

static bool counts_block(const struct process *process, const struct allocation_record *block,
			 const char **type)
{
	each_started(i, process, counts_block)
		if (list[i]->counts_block(process->runtime_host->states[i], block, type))
			return true;
	return false;
}

static const char *name_block(const struct process *process, const uint64_t *head, uint64_t size)
{
	each_started(i, process, name_block)
		return list[i]->name_block(process->runtime_host->states[i], head, size);
	return NULL;
}

static void flush(const struct process *process, int64_t time)
{
	each_started(i, process, flush)
		list[i]->flush(process->runtime_host->states[i], time);
}

static void list_parked(const struct process *process, parked_visitor *visit, void *context)
{
	each_started(i, process, list_parked)
		list[i]->list_parked(process->runtime_host->states[i], visit, context);
}

static void install_hooks(struct process *process)
{
	static const struct stack_hooks hooks = { guide,       mend_stack, copy_blocked,
						  awaits_lock, find_lock,  counts_block,
						  name_block,  flush,      list_parked };

	each_started(i, process, start)
		process->stack_hooks = &hooks;
}

struct runtime_host *runtimes_host(const struct runtimes *runtimes, struct process *process)
{
	if (!process->runtime_host) {
		process->runtime_host = xcalloc(1, sizeof(struct runtime_host) + sizeof(list));
		*process->runtime_host = (struct runtime_host){
			process, runtimes->options, runtimes->readers, runtimes->may_write, 1, list
		};
	}
	return process->runtime_host;
}

void runtimes_note_mapping(struct runtimes *runtimes, struct process *process,
			   const struct mapping *mapping)
{
	for (size_t i = 0; list[i]; i++) {
		if (!list[i]->recognises(mapping))
			continue;
		if (list[i]->outside_note && runtimes->options->stays_outside)
			runtimes->outside_note = list[i]->outside_note;
		else if (runtime_start(list[i], runtimes_host(runtimes, process), mapping))
			runtimes->measures_given |= list[i]->measures;
	}
	each_started(i, process, note_mapping)
		list[i]->note_mapping(process->runtime_host->states[i], mapping);
	install_hooks(process);
}

void runtimes_fork(const struct runtimes *runtimes, const struct process *parent,
		   struct process *child)
{
	each_started(i, parent, fork) {
		struct runtime_host *host = runtimes_host(runtimes, child);

		host->states[i] = list[i]->fork(parent->runtime_host->states[i], host);
	}
	install_hooks(child);
}

void runtimes_end_image(struct process *process, bool is_exec, int64_t time)
{
	each_started(i, process, end) {
		list[i]->end(process->runtime_host->states[i], is_exec, time);
		process->runtime_host->states[i] = NULL;
	}
	managed_end_image(process, is_exec, time);
	free(process->runtime_host);
	process->runtime_host = NULL;
	process->stack_hooks = NULL;
}

int64_t runtimes_step(struct process *process, double wall_slowdown)
{
	int64_t due = INT64_MAX;

	if (process->runtime_host)
		process->runtime_host->wall_slowdown = wall_slowdown;
	each_started(i, process, end_pass) {
		int64_t wanted = list[i]->end_pass(process->runtime_host->states[i]);

		due = MIN(due, wanted);
	}
	managed_step(process);
	if (due != INT64_MAX)
		process_activate(process);
	return due;
}

bool runtimes_are_needed(const struct collector_options *options)
{
	for (size_t i = 0; list[i]; i++)
		if (list[i]->measures & options->measures)
			return true;
	return false;
}

void runtimes_describe(const struct runtimes *runtimes, struct output *output)
{
	for (size_t i = 0; list[i]; i++)
		if (list[i]->measures & runtimes->options->measures & ~runtimes->measures_given)
			batch_note(output->batch, "%s", list[i]->absence_note);
	if (runtimes->outside_note)
		batch_note(output->batch, "%s", runtimes->outside_note);
}

void runtimes_end_thread(struct thread *thread, int64_t time)
{
	each_started(i, thread->process, end_thread)
		list[i]->end_thread(thread->process->runtime_host->states[i], thread, time);
}

void runtimes_apply(const struct process *process, struct thread *thread,
		    const struct task_event *event)
{
	each_started(i, process, apply)
		list[i]->apply(process->runtime_host->states[i], thread, event);
}

const char *runtimes_library_for(const struct mapping *mapping)
{
	for (size_t i = 0; list[i]; i++)
		if (list[i]->library && list[i]->recognises(mapping))
			return list[i]->library;
	return NULL;
}

const char *runtimes_heap_library_for(const struct mapping *mapping)
{
	for (size_t i = 0; list[i]; i++)
		if (list[i]->heap_library && list[i]->recognises(mapping))
			return list[i]->heap_library;
	return NULL;
}

bool runtimes_sample_own_heap(struct binary *binary)
{
	for (size_t i = 0; list[i]; i++)
		if (list[i]->samples_own_heap && list[i]->samples_own_heap(binary))
			return true;
	return false;
}
