#include "collector/lifecycle/dispatch.h"

#include "collector/lifecycle/execs.h"
#include "collector/lifecycle/placement.h"
#include "collector/lifecycle/scope.h"
#include "collector/modes/calls.h"
#include "collector/modes/heap/heap.h"
#include "collector/output/labels.h"
#include "collector/tasks/cgroup_labels.h"
#include "collector/tasks/mappings.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS_MAX (1u << 20) // In one process, whatever its agent claims.

// The scope that decides on unknown processes, if there is one. It is then the only one.
static struct scope *admitting_scope(const struct outputs *outputs)
{
	struct scope *scope = outputs->all.count ? outputs->all.items[0]->scope : NULL;

	return scope && scope->admit ? scope : NULL;
}

static struct process *find_or_admit(const struct lifecycle *lifecycle,
				     const struct outputs *outputs, int pid,
				     const struct task_event *event)
{
	struct process *process = tasks_find(lifecycle->tasks, pid);
	struct scope *scope = process ? NULL : admitting_scope(outputs);

	return scope ? scope->admit(scope, pid, event) : process;
}

static bool is_worth_following(const struct outputs *outputs, const struct process *parent,
			       const struct task_event *event)
{
	if (!parent)
		return !admitting_scope(outputs);
	if (event->tid == event->pid)
		return !parent->output->scope || !parent->output->scope->skips_children;
	// Nothing would report the end of a thread that is gone already.
	return !process_is_polled(parent) || !tgkill(event->pid, event->tid, 0) || errno != ESRCH;
}

static void apply_fork(const struct lifecycle *lifecycle, const struct outputs *outputs,
		       const struct task_event *event)
{
	struct process *parent = find_or_admit(lifecycle, outputs, event->start.parent_pid, event);
	struct process *process = tasks_find(lifecycle->tasks, event->pid);
	struct thread *creator = parent ? process_thread(parent, event->start.parent_tid) : NULL;

	// While attaching, a thread may get two trackers and be reported twice.
	if ((process && process_thread(process, event->tid)) ||
	    !is_worth_following(outputs, parent, event))
		return;
	lifecycle->tasks->threads_created += event->tid != event->pid;
	if (event->tid == event->pid) {
		if (parent) {
			placement_ask(lifecycle->options, parent, (struct text){ 0 });
			parent->has_forked = true;
			process_activate(parent);
		}
		struct output *output =
			parent ? parent->output
			       : placement_for_orphan(lifecycle->tasks, outputs, event->pid, 0);

		process = output ? lifecycle_start_process(lifecycle, output, event->pid,
							   creator ? creator->name : "", parent,
							   event->time)
				 : NULL;
	}
	if (!process)
		return;
	struct thread *thread =
		lifecycle_start_thread(lifecycle, process, event->tid, creator, event->time);

	if (creator && event->tid == event->pid) // A forked child goes on with the same work.
		thread->labels = labels_ref(creator->labels);
	markers_add_lifetime(thread, true, event->time);
}

// For a process in which a new agent has started. An exec that perf reported has let the last one
// go.
static bool has_unreported_exec(const struct process *process)
{
	return process->agent || process_is_polled(process);
}

static void apply_agent_start(const struct lifecycle *lifecycle, const struct outputs *outputs,
			      const struct task_event *event)
{
	struct process *process = tasks_find(lifecycle->tasks, event->pid);
	bool is_forked = event->start.parent_pid;

	event->agent->has_started = true;
	if (process)
		execs_resume(lifecycle, process);
	if (!process || process->ended || accounts_are_settled(process, NULL)) {
		// An id from another PID namespace means nothing here.
		bool knows_parent = is_forked && event->agent->inner_pid == event->pid &&
				    event->start.parent_pid != event->pid;
		struct process *parent =
			knows_parent ? tasks_find(lifecycle->tasks, event->start.parent_pid) : NULL;
		struct output *output =
			parent ? parent->output
			       : placement_for_orphan(lifecycle->tasks, outputs, event->pid,
						      event->agent->origin);

		if (!output) {
			event->agent->is_done = true;
			return;
		}
		process = lifecycle_start_process(lifecycle, output, event->pid, event->start.name,
						  parent, event->time);
		process->awaits_place = lifecycle->options->place && !is_forked;
		process->is_untracked = true; // Or we would have heard of its fork.
		lifecycle_start_thread(lifecycle, process, event->pid, NULL, event->time);
	} else if (!is_forked && !injected_is_expected(process) && has_unreported_exec(process)) {
		lifecycle_exec(lifecycle, process, event->start.name, event->time);
	}
	lifecycle_release_agent(lifecycle, process, true, event->time);
	process->agent = event->agent;
	process->is_our_child = false; // Its exec may have been lost, or the agent's time a lie.
	process_any_thread(process)->signal_stack = event->start.signal_stack;
	if (!process_is_tracked(process) && !injected_is_expected(process))
		markers_add_lifetime(process_any_thread(process), true, event->time);
	engines_accept_agent(lifecycle->engines, process);
	if (!is_forked)
		lifecycle_tell(lifecycle, process,
			       (struct task_news){ .kind = TASK_LOADED, .time = event->time });
}

// The thread that an event is about, or NULL.
static struct thread *event_thread(const struct lifecycle *lifecycle, struct process *process,
				   const struct task_event *event)
{
	if (!event->agent)
		return process_thread(process, event->tid);
	bool is_nested = event->agent->inner_pid != process->pid;
	bool may_be_new = !process_is_tracked(process) && event->kind != EVENT_THREAD_END;

	if (event->tid == event->agent->inner_pid)
		return process_thread(process, process->pid);
	if (is_nested && may_be_new && !process_inner_thread(process, event->tid))
		lifecycle_find_threads(lifecycle, process, true);
	if (is_nested)
		return process_inner_thread(process, event->tid);
	struct thread *thread = process_thread(process, event->tid);

	if (!thread && may_be_new && event->tid > 0 && process->threads.count < THREADS_MAX) {
		thread = lifecycle_start_thread(lifecycle, process, event->tid, NULL, event->time);
		thread_read_name(thread);
	}
	return thread;
}

static void apply_to_thread(const struct lifecycle *lifecycle, const struct cpu_mode *cpu,
			    struct thread *thread, const struct task_event *event)
{
	thread->seen_at = event->time;
	switch (event->kind) {
	case EVENT_SAMPLE:
		// The loader runs before the agent sends the command line, which may be gone from
		// /proc by now. The accounts will put this time where the process belongs.
		if (thread->process->awaits_place &&
		    (process_sampler(thread->process) == SAMPLER_AWAITED ||
		     (thread->process->agent && !event->agent)))
			break;
		placement_ask(lifecycle->options, thread->process, (struct text){ 0 });
		counting_note_sample(lifecycle->counters, thread, event);
		if (event->sample.is_counted)
			counting_add_sample(lifecycle->counters, thread->process, thread, event);
		else if (lifecycle->options->measures & TIME_MEASURES)
			cpu_add_sample(cpu, thread, event);
		break;
	case EVENT_THREAD_START:
		if (event->start.routine && !process_is_tracked(thread->process))
			markers_add_lifetime(thread, true, event->time);
		thread->routine = event->start.routine;
		thread->signal_stack = event->start.signal_stack;
		thread_events_request_review(thread->process);
		break;
	case EVENT_THREAD_END:
		accounts_settle_thread(lifecycle->accounts, thread, event->end.used, event->time);
		// The last one goes on to run the exit handlers. Polling sees it and the first go.
		if (!process_is_tracked(thread->process) && thread->tid != thread->process->pid &&
		    thread->process->threads.count > 1)
			lifecycle_end_thread(lifecycle, thread, event->time);
		break;
	case EVENT_PROCESS_END:
		if (event->end.used) // An agent that has withdrawn cannot ask.
			accounts_settle_process(lifecycle->accounts, thread->process,
						event->end.used, event->time);
		if (lifecycle->options->place)
			placement_keep_status(thread->process, W_EXITCODE(event->end.status, 0));
		break;
	case EVENT_RENAME:
		thread_rename(thread, event->start.name);
		break;
	case EVENT_EXIT:
		placement_ask(lifecycle->options, thread->process, (struct text){ 0 });
		lifecycle_end_thread(lifecycle, thread, event->time);
		break;
	default:
		break;
	}
}

static void apply_to_process(const struct lifecycle *lifecycle, const struct cpu_mode *cpu,
			     struct process *process, const struct task_event *event)
{
	struct thread *thread;

	calls_check_labels(process, event->time);
	switch (event->kind) {
	case EVENT_CALL:
		placement_ask(lifecycle->options, process, (struct text){ 0 });
		// A thread frees memory even after its last records, and must not return for that.
		thread = event->call.type < RECORD_FREE ? event_thread(lifecycle, process, event)
							: NULL;
		if (event->call.type >= RECORD_ALLOCATION)
			heap_apply(lifecycle->options, process, thread, event);
		else
			calls_apply(process, thread, event);
		break;
	case EVENT_RUNTIME:
		placement_ask(lifecycle->options, process, (struct text){ 0 });
		runtimes_apply(process, event_thread(lifecycle, process, event), event);
		break;
	case EVENT_EXEC:
		lifecycle_exec(lifecycle, process, event->start.name, event->time);
		break;
	case EVENT_MAP:
		mappings_add(process, &event->mapping);
		break;
	case EVENT_MAPS:
		mappings_replace(process, event->maps);
		break;
	case EVENT_COMMAND:
		placement_ask(lifecycle->options, process, event->command);
		break;
	case EVENT_TASK_CLOCK:
		accounts_note_task_clock(process, event->amount);
		break;
	case EVENT_EXIT_COUNT:
		counting_note_exit(lifecycle->counters, process, event);
		break;
	default:
		thread = event_thread(lifecycle, process, event);
		// A thread that was gone before we could learn its id still has true stacks.
		if (!thread && event->agent && event->kind == EVENT_SAMPLE)
			thread = process_any_thread(process);
		if (event->kind == EVENT_SAMPLE)
			cgroup_labels_note_sample(process, event->sample.cgroup_id);
		if (thread)
			apply_to_thread(lifecycle, cpu, thread, event);
		else if (event->kind == EVENT_SAMPLE && event->sample.is_counted)
			counting_add_sample(lifecycle->counters, process, NULL, event);
		else if (event->kind == EVENT_SAMPLE && !event->agent)
			cpu_add_exit_sample(cpu, process, event);
	}
}

void dispatch(const struct lifecycle *lifecycle, const struct cpu_mode *cpu,
	      const struct outputs *outputs, const struct task_event *event)
{
	struct process *process = event->kind == EVENT_SAMPLE || event->kind == EVENT_EXEC
					  ? find_or_admit(lifecycle, outputs, event->pid, event)
					  : tasks_find(lifecycle->tasks, event->pid);

	if (process)
		process_activate(process);
	if (event->kind == EVENT_FORK)
		apply_fork(lifecycle, outputs, event);
	else if (event->kind == EVENT_AGENT_START)
		apply_agent_start(lifecycle, outputs, event);
	else if (process && (!event->agent || event->agent == process->agent))
		apply_to_process(lifecycle, cpu, process, event);
}
