// The threads that a process already has keep their own masks. One that blocks the agent's signal
// gets no trigger at all: the signal would only wait there, for a signalfd or an exec to find.
#include "collector/sampling/injected.h"

#include "collector/inject/inject.h"
#include "collector/processes/procfs.h"
#include "collector/runtimes/runtimes.h"
#include "collector/sampling/engines.h"
#include "common/base/clock.h"
#include "common/wire/sample_event.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define POLL_GAP (2 * MILLISECOND)
#define CHECK_GAP (50 * MILLISECOND)
#define CATCH_UP_GAP SECOND
#define THREAD_GRACE (20 * MILLISECOND) // For the agent to report a new thread.
#define ID_TEXT_SIZE 9
#define BUSY_TRIES 3
#define BUSY_GAP (300 * MILLISECOND)

// One injection runs at a time.
struct injected {
	struct injection *running;
	int pid;
	struct table considered; // Threads that were given a timer, or never will be.
	int64_t longest_pause, check_at, catch_up_at;
};

// Which of the two signals an agent uses was settled when it first started.
static bool can_be_interrupted(int pid, int tid)
{
	size_t size;
	char *status = procfs_read_whole(pid, tid, "status", &size);
	const char *mask = status ? strstr(status, "\nSigBlk:") : NULL;
	bool is_open = mask && !(strtoull(mask + strlen("\nSigBlk:"), NULL, 16) &
				 (1u << (SIGTRAP - 1) | 1u << (SIGURG - 1)));

	free(status);
	return is_open;
}

static void add_if_interruptible(struct injected *injected, int pid, int tid, id_list *tids)
{
	if (tids->count == ATTACH_THREADS_MAX || !can_be_interrupted(pid, tid))
		return;
	table_put(&injected->considered, tid, true);
	vec_push(tids, tid);
}

static int call_agent(struct collector *collector, int pid, const id_list *tids,
		      struct error *error)
{
	char *settings = agents_settings_text(collector->agents);
	char *argument = xcalloc(1, strlen(settings) + tids->count * ID_TEXT_SIZE + 1);
	char *end = stpcpy(argument, settings);

	vec_each(tid, tids)
		end += snprintf(end, ID_TEXT_SIZE + 1,
				"%x:", (unsigned)procfs_status_number(pid, *tid, "NSpid", *tid));
	collector->injected->pid = pid;
	int err = injection_start(&(struct injection_request){ pid, collector->options.agent_path,
							       AGENT_ATTACH_FUNCTION, argument },
				  &collector->injected->running, error);

	free(argument);
	free(settings);
	return err;
}

static int explain(int pid, enum attach_outcome outcome, struct error *error)
{
	switch (outcome) {
	case ATTACH_DONE:
		return 0;
	case ATTACH_BUSY:
		return fail(error, EALREADY,
			    "process %d is already being profiled by another ringside; end that "
			    "one first, or use `--engine kernel`",
			    pid);
	case ATTACH_NO_ROOM:
		return fail(
			error, ENOMEM,
			"process %d is too short of memory for the agent (ulimit -v or -d); use "
			"`--engine kernel`",
			pid);
	case ATTACH_NO_MEETING:
		return fail(error, ECONNREFUSED,
			    "the agent in process %d cannot reach ringside: it needs two free "
			    "descriptors and a file size limit of 33 MB; use `--engine kernel`",
			    pid);
	default:
		return fail(error, EPROTO,
			    "process %d has the agent of another version of ringside; restart it, "
			    "or use `--engine kernel`",
			    pid);
	}
}

static int await_outcome(struct injected *injected, struct error *error)
{
	struct injection_result result;
	int err = injection_finish(injected->running, &result, error);

	injected->running = NULL;
	if (result.longest_pause_ns > injected->longest_pause)
		injected->longest_pause = result.longest_pause_ns;
	return err ? err : explain(injected->pid, result.value, error);
}

static int begin(struct collector *collector, int pid, struct error *error)
{
	id_list all = { 0 }, tids = { 0 };

	procfs_threads(pid, &all);
	vec_each(tid, &all)
		add_if_interruptible(collector->injected, pid, *tid, &tids);
	int err = call_agent(collector, pid, &tids, error);

	vec_free(&all);
	vec_free(&tids);
	return err;
}

// Threads that the agent did not see start: they came while it was on its way, or from a library
// that was loaded later. Each gets one more chance of a timer.
static void catch_up(struct collector *collector, const struct process *process)
{
	struct injected *injected = collector->injected;
	id_list tids = { 0 };
	struct error ignored; // At worst, those threads show as [unsampled].

	table_each(slot, &process->threads) {
		const struct thread *thread = slot->pointer;

		if (thread->routine || thread->tid == process->pid ||
		    collector->merge.horizon - thread->born < THREAD_GRACE ||
		    table_get(&injected->considered, thread->tid))
			continue;
		table_put(&injected->considered, thread->tid, true);
		add_if_interruptible(injected, process->pid, thread->tid, &tids);
	}
	if (tids.count && !call_agent(collector, process->pid, &tids, &ignored))
		injected->catch_up_at = collector->merge.horizon + CATCH_UP_GAP;
	vec_free(&tids);
}

// The first thread's entry in /proc goes blank when it exits ahead of the others.
static int living_thread(int pid)
{
	struct task_stat stat;
	id_list tids = { 0 };

	if (!procfs_stat(pid, 0, &stat) && stat.state == 'Z')
		procfs_threads(pid, &tids);
	int tid = tids.count > 1 ? tids.items[1] : pid;

	vec_free(&tids);
	return tid;
}

// The agent finds it there.
static int load_library(struct collector *collector, int pid, const char *name, struct error *error)
{
	char *library = collector_library(&collector->options, name);
	int err = injection_start(
		&(struct injection_request){ pid, library, LIBRARY_LOAD_FUNCTION, "" },
		&collector->injected->running, error);

	free(library);
	return err ? err : await_outcome(collector->injected, error);
}

int injected_start(struct collector *collector, int pid, enum trigger trigger, struct error *error)
{
	const char *for_runtime = runtimes_library_for(pid);

	collector->injected = xcalloc(1, sizeof(*collector->injected));
	int err = collector_start_agents(collector, trigger, error);

	if (!err)
		err = agents_reach_out(collector->agents, living_thread(pid), error);
	if (!err && collector->options.alloc_interval)
		err = load_library(collector, pid, HEAP_FILE_NAME, error);
	if (!err && for_runtime)
		err = load_library(collector, pid, for_runtime, error);
	if (err)
		return err;
	// The socket of a ringside that was just killed stays open for a moment.
	for (int tries = 1;; tries++) {
		err = begin(collector, pid, error) ?: await_outcome(collector->injected, error);
		if (err != -EALREADY || tries == BUSY_TRIES)
			return err;
		usleep(BUSY_GAP / MICROSECOND);
	}
}

void injected_describe(const struct collector *collector, struct output *output)
{
	if (collector->injected)
		batch_fact(output->batch, "longest pause",
			   xasprintf("%.2f ms",
				     (double)collector->injected->longest_pause / MILLISECOND));
}

void injected_finish(struct collector *collector)
{
	struct injected *injected = collector->injected;
	struct error ignored;

	if (!injected)
		return;
	if (injected->running)
		await_outcome(injected, &ignored);
	table_free(&injected->considered);
	free(injected);
}

static void give_up(struct process *process, int err, const struct error *error)
{
	process->injection = INJECTION_NONE;
	process->sampler = SAMPLER_NONE;
	if (err != -ESRCH)
		batch_note(process->output->batch, "%s shows as [unsampled]: %s.", process->name,
			   error->text);
}

bool injected_claim(struct collector *collector, struct process *process)
{
	struct error error;

	if (!collector->injected || !collector->engines.perf_refusal)
		return false;
	if (process->injection == INJECTION_NONE && !collector->injected->running) {
		int err = begin(collector, process->pid, &error);

		process->injection = INJECTION_FIRST_CALL;
		if (err)
			give_up(process, err, &error);
	}
	return true;
}

static void check_on_injection(struct collector *collector)
{
	struct injected *injected = collector->injected;
	struct process *process = table_get_pointer(&collector->processes, injected->pid);
	struct pollfd done = { .fd = injection_fd(injected->running), .events = POLLIN };
	struct error error;

	if (poll(&done, 1, 0) <= 0)
		return;
	int err = await_outcome(injected, &error);

	if (!process || process->injection != INJECTION_FIRST_CALL)
		return;
	process->injection = err ? INJECTION_NONE : INJECTION_CALLED;
	if (err && err != -ESTALE) // That is another exec, and we come back for the new program.
		give_up(process, err, &error);
}

// SIGTRAP kills a program that has no agent, so the events are enabled only once it is certain that
// they were opened before any exec, which removes them.
static void open_events(struct collector *collector, struct process *process)
{
	struct agent *agent = process->agent;
	struct perf_event_attr attributes = sample_event(collector->period);
	id_list tids = { 0 };

	procfs_threads(agent->pid, &tids);
	vec_each(tid, &tids) {
		int fd = (int)syscall(SYS_perf_event_open, &attributes, *tid, -1, -1,
				      PERF_FLAG_FD_CLOEXEC);

		if (fd < 0 && errno != ESRCH)
			batch_note(process->output->batch,
				   "Some threads show as [unsampled], because perf would not "
				   "interrupt them (%s); try --trigger timer.",
				   strerror(errno));
		if (fd >= 0 && can_be_interrupted(agent->pid, *tid))
			vec_push(&agent->thread_events, fd);
		else if (fd >= 0)
			close(fd);
	}
	vec_free(&tids);
	if (agent_find_rings(agent, process_any_thread(process)->tid) != RINGS_MAPPED)
		return;
	vec_each(fd, &agent->thread_events)
		ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
}

int64_t injected_review(struct collector *collector)
{
	struct injected *injected = collector->injected;
	int64_t now = collector->merge.horizon;

	if (!injected)
		return INT64_MAX;
	if (injected->running)
		check_on_injection(collector);
	bool is_due = now >= injected->check_at;

	if (is_due)
		injected->check_at = now + CHECK_GAP;
	table_each(slot, &collector->processes) {
		struct process *process = slot->pointer;

		if (process->ended || process->sampler != SAMPLER_AGENT)
			continue;
		if (process->injection == INJECTION_CALLED) {
			process->injection = INJECTION_NONE;
			if (process->agent->trigger == TRIGGER_PERF)
				open_events(collector, process);
		}
		if (is_due && !injected->running && now >= injected->catch_up_at &&
		    process->agent->trigger == TRIGGER_TIMER)
			catch_up(collector, process);
	}
	return injected->running ? now + POLL_GAP : INT64_MAX;
}
