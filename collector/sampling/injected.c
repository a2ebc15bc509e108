// The threads that a process already has take no samples until each has been borrowed once, to get
// a signal stack. One that cannot be borrowed safely, or that blocks the signal, is left alone: the
// kernel samples it where it may.
#include "collector/sampling/injected.h"

#include "collector/inject/inject.h"
#include "collector/os/procfs.h"
#include "collector/os/seccomp_probe.h"
#include "common/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define POLL_GAP (2 * MILLISECOND)
#define CHECK_GAP (10 * MILLISECOND)
#define THREAD_GRACE (20 * MILLISECOND) // For the agent to report a new thread.
#define THREAD_PATIENCE (40 * MILLISECOND)
#define ENROL_GAP_MIN (100 * MILLISECOND)
#define ENROL_GAP_MAX (10 * SECOND)
// So many are borrowed before the recording starts. The others are once they use CPU time.
#define ENROLLED_AT_ONCE 16
#define RETRY_CPU (15 * MILLISECOND)
#define BUSY_TRIES 3
#define BUSY_GAP (300 * MILLISECOND)

// One injection runs at a time.
struct injected {
	const struct collector_options *options;
	struct agents *agents;
	struct code_search *code_search;
	struct binaries *binaries;
	struct injection *running;
	int pid, tid;                // `tid` is zero while the agent is started.
	VEC(const char *) libraries; // Still to be loaded before the agent, from the last.
	bool is_loading;             // One of those.
	const char *consequence;     // Of a failure; NULL if the process then has no sampler.
	int64_t longest_pause, check_at;
};

struct process_injection {
	enum {
		STAGE_NONE,
		STAGE_RUNNING,
		STAGE_CALLED, // Its agent has started, and we have yet to hear from it.
	} stage;
	int64_t retry_after; // CPU time.
};

struct enrolment {
	int64_t next_at, gap, charged;
};

struct injected *injected_create(const struct collector_options *options, struct agents *agents,
				 struct code_search *code_search, struct binaries *binaries)
{
	struct injected *injected = xcalloc(1, sizeof(*injected));

	*injected = (struct injected){ .options = options,
				       .agents = agents,
				       .code_search = code_search,
				       .binaries = binaries };
	return injected;
}

// Starts on the next library, which the agent is to find there, or else on the agent.
static int begin(struct injected *injected, int pid, struct error *error)
{
	struct agent_settings *settings = &injected->agents->settings;
	struct injection_request request = { .pid = pid,
					     .library = injected->options->agent_path,
					     .function = AGENT_ATTACH_FUNCTION,
					     .argument = "",
					     .must_resume_waits =
						     settings->trigger && settings->must_be_sure };
	char *text;

	injected->pid = pid;
	injected->tid = 0;
	injected->is_loading = injected->libraries.count;
	if (injected->is_loading) {
		request.function = LIBRARY_LOAD_FUNCTION;
		request.library = text = options_library(
			injected->options, injected->libraries.items[--injected->libraries.count]);
	} else {
		// The agent would hold up the borrowed thread if it searched by itself.
		if (settings->trigger || settings->must_be_sure)
			settings->code_found =
				code_search_whole(injected->code_search, injected->binaries, pid);
		request.argument = text = agents_settings_text(injected->agents);
	}
	int err = injection_start(&request, &injected->running, error);

	free(text);
	return err;
}

static int enrol(struct injected *injected, int pid, int tid, struct error *error)
{
	if (procfs_status_has_signal(pid, tid, "SigBlk:", SAMPLE_SIGNAL))
		return -EAGAIN;
	injected->pid = pid;
	injected->tid = tid;
	injected->is_loading = false;
	return injection_start_in_thread(
		&(struct injection_request){ .pid = pid,
					     .library = injected->options->agent_path,
					     .function = AGENT_THREAD_FUNCTION,
					     .argument = "" },
		(struct injection_thread){ tid, THREAD_PATIENCE, SAMPLE_SIGNAL },
		&injected->running, error);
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
	case ATTACH_NO_HANDSHAKE:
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

static void enrol_first_threads(struct injected *injected, int pid)
{
	struct error ignored; // They get more chances later.
	id_list tids = { 0 };

	procfs_threads(pid, &tids);
	for (size_t i = 0; i < tids.count && i < ENROLLED_AT_ONCE; i++)
		if (!enrol(injected, pid, tids.items[i], &ignored))
			await_outcome(injected, &ignored);
	vec_free(&tids);
}

static int prepare(struct injected *injected, int pid, const char *library, struct error *error)
{
	injected->libraries.count = 0;
	if (library)
		vec_push(&injected->libraries, library);
	if (injected->options->alloc_interval)
		vec_push(&injected->libraries, HEAP_FILE_NAME);
	if (seccomp_kills_agent() || seccomp_kills(SYS_ptrace))
		return fail(
			error, ENOTSUP,
			"ringside runs under a seccomp filter that kills for %s, which injection "
			"needs; allow that call, or use `--engine kernel`",
			seccomp_kills_agent() ?: "ptrace");
	return agents_reach_out(injected->agents, procfs_living_thread(pid), error);
}

int injected_start(struct injected *injected, int pid, const char *library, struct error *error)
{
	int err = prepare(injected, pid, library, error);

	while (!err && injected->libraries.count)
		err = begin(injected, pid, error) ?: await_outcome(injected, error);
	if (err)
		return err;
	// The socket of a ringside that was just killed stays open for a moment.
	for (int tries = 1;; tries++) {
		err = begin(injected, pid, error) ?: await_outcome(injected, error);
		if (!err && injected->agents->settings.trigger)
			enrol_first_threads(injected, pid);
		if (err != -EALREADY || tries == BUSY_TRIES)
			return err;
		usleep(BUSY_GAP / MICROSECOND);
	}
}

void injected_describe(const struct injected *injected, struct output *output)
{
	batch_fact(output->batch, "longest pause",
		   xasprintf("%.2f ms", (double)injected->longest_pause / MILLISECOND));
}

void injected_destroy(struct injected *injected)
{
	struct error ignored;

	if (!injected)
		return;
	if (injected->running)
		await_outcome(injected, &ignored);
	vec_free(&injected->libraries);
	free(injected);
}

void injected_expect_agent(struct process *process, bool is_expected)
{
	state_of(process, injection)->stage = is_expected ? STAGE_CALLED : STAGE_NONE;
}

bool injected_is_expected(const struct process *process)
{
	return process->injection && process->injection->stage != STAGE_NONE;
}

static void give_up(const struct injected *injected, struct process *process, int err,
		    const struct error *error)
{
	// A thread that was out of reach may be less so once it has used more CPU time.
	*process->injection =
		(struct process_injection){ .retry_after =
						    procfs_cpu_time(process->pid) + RETRY_CPU };
	if (err != -ETIMEDOUT && process_sampler(process) == SAMPLER_AWAITED)
		process_set_sampler(process, SAMPLER_NONE);
	if (err != -ESRCH && injected->consequence)
		batch_note(process->output->batch, "%s: %s.", injected->consequence, error->text);
	else if (err != -ESRCH)
		batch_note(process->output->batch, "%s shows as [unsampled]: %s.", process->name,
			   error->text);
}

bool injected_is_busy(const struct injected *injected)
{
	return injected && injected->running;
}

void injected_begin(struct injected *injected, struct process *process, const char *library,
		    const char *consequence)
{
	struct error error;
	int err = prepare(injected, process->pid, library, &error)
			  ?: begin(injected, process->pid, &error);

	injected->consequence = consequence;
	state_of(process, injection)->stage = STAGE_RUNNING;
	if (err)
		give_up(injected, process, err, &error);
}

void injected_request(struct injected *injected, struct process *process, int64_t used)
{
	struct process_injection *own = state_of(process, injection);
	struct error error;

	if (own->stage != STAGE_NONE || injected->running || used < own->retry_after)
		return;
	injected->libraries.count = 0;
	injected->consequence = NULL;
	int err = begin(injected, process->pid, &error);

	own->stage = STAGE_RUNNING;
	if (err)
		give_up(injected, process, err, &error);
}

static void check_on_injection(struct injected *injected, struct process *process)
{
	struct pollfd done = { .fd = injection_fd(injected->running), .events = POLLIN };
	struct error error;

	if (poll(&done, 1, 0) <= 0)
		return;
	int err = await_outcome(injected, &error);

	if (!process || injected->tid || state_of(process, injection)->stage != STAGE_RUNNING)
		return;
	if (!err && injected->is_loading && !(err = begin(injected, process->pid, &error)))
		return;
	injected_expect_agent(process, !err);
	if (err && err != -ESTALE) // That is another exec, and we come back for the new program.
		give_up(injected, process, err, &error);
}

static void enrol_next(struct injected *injected, const struct process *process)
{
	int64_t now = process->tasks->now;
	struct error ignored;

	table_each(slot, &process->threads) {
		struct thread *thread = slot->pointer;

		if (thread->signal_stack)
			continue;
		struct enrolment *own = state_of(thread, enrolment);

		if (thread->cpu.charged <= own->charged ||
		    now < MAX(own->next_at, thread->born + THREAD_GRACE))
			continue;
		if (own->next_at && !thread_is_sampled_by_kernel(thread))
			batch_note(
				process->output->batch,
				"Some threads of %s show as [unsampled], because they block SIGURG "
				"or could not be stopped without harm.",
				process->name);
		own->charged = thread->cpu.charged;
		own->gap = MIN(MAX(2 * own->gap, ENROL_GAP_MIN), ENROL_GAP_MAX);
		own->next_at = now + own->gap;
		if (!enrol(injected, process->pid, thread->tid, &ignored))
			return;
	}
}

int64_t injected_step(struct injected *injected, struct tasks *tasks)
{
	bool is_due = tasks->now >= injected->check_at;

	if (injected->running)
		check_on_injection(injected, tasks_find(tasks, injected->pid));
	if (is_due)
		injected->check_at = tasks->now + CHECK_GAP;
	each_active(process, tasks) {
		if (process->ended || process_sampler(process) != SAMPLER_AGENT)
			continue;
		if (state_of(process, injection)->stage == STAGE_CALLED)
			injected_expect_agent(process, false);
		if (is_due && !injected->running && !process->agent->shared->fallback &&
		    !process->agent->shared->dismissed)
			enrol_next(injected, process);
	}
	return injected->running ? tasks->now + POLL_GAP : INT64_MAX;
}
