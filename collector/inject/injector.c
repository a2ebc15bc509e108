#include "collector/inject/injector.h"

#include "collector/inject/checks.h"
#include "collector/inject/safe_point.h"
#include "collector/inject/seccomp.h"
#include "collector/inject/stub.h"
#include "collector/inject/transfer.h"
#include "collector/inject/watch.h"
#include "common/base/clock.h"
#include "common/base/table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE (3 * SECOND)
#define TRIES_PER_ROUND 16                 // For a running thread, which is elsewhere each time.
#define RESPITE (250 * MILLISECOND)        // For one that was in a wait, and goes back to it.
#define TRANSFER_DELAY (100 * MILLISECOND) // Any other thread is better.
#define REFRESH_GAP (50 * MILLISECOND)

struct candidate {
	struct watch watch;
	int64_t spared_until;
};

struct injector {
	struct target target;
	struct remote_call call;
	struct injection_result *result;
	struct error *error;
	struct injection_thread only; // Any thread, if its id is zero.
	bool must_resume_waits;
	int64_t started, waits_checked;
	struct table candidates; // By thread id.
	const char *obstacle;    // Why the latest thread would not do.
};

static int read_library(const char *path, struct remote_call *call, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat *file = &call->file;

	if (fd < 0 || fstat(fd, file) || !(call->path = realpath(path, NULL)))
		return fail(error, ELIBACC, "cannot read %s: %m; install ringside again", path);
	if (S_ISREG(file->st_mode) && file->st_size <= INJECTION_LIBRARY_MAX)
		call->image = mmap(NULL, file->st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (!call->image || call->image == MAP_FAILED)
		return fail(error, ELIBACC,
			    "%s is not a library of at most %d MB; install ringside again", path,
			    INJECTION_LIBRARY_MAX >> 20);
	return 0;
}

// The thread is resumed several times, and on a busy machine would queue for a core each time. Only
// root may spare it that.
static int call_at_high_priority(struct injector *injector, struct tracee *tracee)
{
	errno = 0;
	int nice = getpriority(PRIO_PROCESS, tracee->tid);
	bool is_raised = !errno && !setpriority(PRIO_PROCESS, tracee->tid, PRIO_MIN);
	int status = stub_call(tracee, &injector->call, &injector->result->value, injector->error);

	if (is_raised)
		setpriority(PRIO_PROCESS, tracee->tid, nice);
	return status;
}

static const char *obstacle_at(const struct injector *injector, const struct tracee *tracee)
{
	if (!injector->only.tid)
		return obstacle_to_loading(tracee);
	if (injector->only.signal && tracee->mask >> (injector->only.signal - 1) & 1)
		return "the thread blocked the signal";
	return obstacle_to_any_call(tracee);
}

// As late as can be, since threads begin new waits.
static int check_waits(struct injector *injector)
{
	if (!injector->must_resume_waits || clock_now() - injector->waits_checked < REFRESH_GAP)
		return 0;
	const char *obstacle = obstacle_to_resuming(&injector->target);

	injector->waits_checked = clock_now();
	return obstacle
		       ? fail(injector->error, ENOTSUP,
			      "with the agent, somebody else's SIGURG could cut a wait of process %d short, because %s; "
			      "if nobody sends it that signal, use `--engine agent`",
			      injector->target.pid, obstacle)
		       : 0;
}

// Returns -EAGAIN while there is hope in trying again.
static int try_thread(struct injector *injector, pid_t tid, struct candidate *candidate)
{
	struct target *target = &injector->target;
	struct tracee tracee;

	if (!injector->only.tid && loader_is_locked(target)) {
		injector->obstacle = "the dynamic loader's lock stayed taken";
		return -EAGAIN;
	}
	int status = check_waits(injector);
	int64_t stopped = clock_now();

	if (status || (status = tracee_stop(&tracee, target, tid, injector->error)))
		return status;

	watch_note_stop(&candidate->watch);
	if (!target_is_same_image(target)) {
		tracee_release(&tracee);
		return fail(injector->error, ESTALE,
			    "process %d has just started another program; try again", target->pid);
	}
	status = seccomp_check(&tracee, injector->error);
	if (!status) {
		tracee_settle_doubt(&tracee);
		injector->obstacle = obstacle_at(injector, &tracee);
		status = injector->obstacle ? -EAGAIN : call_at_high_priority(injector, &tracee);
		if (!tracee.is_lost && transfer_resume(&tracee))
			candidate->spared_until = clock_now() + RESPITE;
	}
	tracee_release(&tracee);

	int64_t pause = clock_now() - stopped;
	if (pause > injector->result->longest_pause_ns)
		injector->result->longest_pause_ns = pause;
	return status;
}

static bool is_out_of_patience(const struct injector *injector)
{
	return clock_now() - injector->started >
	       (injector->only.tid ? injector->only.patience : PATIENCE);
}

static int consider_thread(struct injector *injector, pid_t tid)
{
	struct candidate *candidate = table_get_pointer(&injector->candidates, tid);

	if (!candidate)
		table_put_pointer(&injector->candidates, tid,
				  candidate = xcalloc(1, sizeof(*candidate)));
	candidate->watch.is_signal_safe = injector->call.is_signal_safe;
	for (int i = 0; i < TRIES_PER_ROUND && clock_now() >= candidate->spared_until; i++) {
		enum stop_chance chance = watch_look(&candidate->watch, &injector->target, tid);

		if (chance == CHANCE_WHEN_IT_WAKES && !injector->obstacle)
			injector->obstacle = "its threads stayed in waits whose timeouts a stop "
					     "would start again";
		if (chance == CHANCE_NONE || chance == CHANCE_WHEN_IT_WAKES ||
		    (chance == CHANCE_IN_TRANSFER &&
		     clock_now() - injector->started < TRANSFER_DELAY))
			break;
		int status = try_thread(injector, tid, candidate);

		if (status != -EAGAIN)
			return status;
		if (chance != CHANCE_RUNNING)
			candidate->spared_until = clock_now() + RESPITE;
		usleep(50);
	}
	return -EAGAIN;
}

static int consider_all(struct injector *injector)
{
	int status = -EAGAIN;

	if (injector->only.tid)
		return consider_thread(injector, injector->only.tid);
	vec_each(tid, &injector->target.threads)
		if (status == -EAGAIN && !is_out_of_patience(injector))
			status = consider_thread(injector, *tid);
	return status;
}

static int search(struct injector *injector)
{
	struct target *target = &injector->target;
	int64_t refreshed = clock_now();
	int status;

	do {
		if (clock_now() - refreshed > REFRESH_GAP) {
			if ((status = target_refresh(target, injector->error)))
				return status;
			refreshed = clock_now();
		}
		if ((status = consider_all(injector)) != -EAGAIN)
			return status;
		usleep(500);
	} while (!is_out_of_patience(injector));

	if (injector->only.tid)
		return fail(injector->error, EAGAIN,
			    "thread %d of process %d cannot be borrowed now", injector->only.tid,
			    target->pid);
	return fail(injector->error, ETIMEDOUT,
		    "no thread of process %d came to a safe point in %d s (%s); try again, or "
		    "start it under `ringside record`",
		    target->pid, (int)(PATIENCE / SECOND),
		    injector->obstacle
			    ?: "its threads were waiting in calls that must not be disturbed");
}

int injector_run(const struct injection_request *request, struct injection_thread thread,
		 struct injection_result *result, struct error *error)
{
	static struct injector injector;
	struct target *target = &injector.target;

	injector = (struct injector){
		.call = { .function = request->function,
			  .argument = request->argument,
			  .is_signal_safe = thread.tid },
		.only = thread,
		.must_resume_waits = request->must_resume_waits,
		.result = result,
		.error = error,
		.started = clock_now(),
	};
	int status = read_library(request->library, &injector.call, error);
	if (status)
		return status;
	while ((status = target_open(target, request->pid, error)) == -EAGAIN &&
	       !is_out_of_patience(&injector))
		usleep(10000);
	if (status)
		return status == -EAGAIN && !thread.tid ? -ETIMEDOUT : status;
	injector.started = clock_now();
	if ((status = stub_plan(target, &injector.call, error)))
		return status;
	result->was_loaded = injector.call.loaded_function;
	// A stopped thread also waits for as long as we queue for a core.
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	return search(&injector);
}
