#include "collector/inject/injector.h"

#include "collector/inject/safe_point.h"
#include "collector/inject/seccomp.h"
#include "collector/inject/stub.h"
#include "collector/inject/transfer.h"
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
#define WAITER_RESPITE (250 * MILLISECOND) // A waiting one stays where it is.

// How long the search goes on before a thread of each kind is worth disturbing.
static const int64_t delays[THREAD_KIND_COUNT] = {
	[THREAD_IN_TIMED_WAIT] = 20 * MILLISECOND,
	[THREAD_IN_TRANSFER] = 100 * MILLISECOND,
};

struct injector {
	struct target target;
	struct call call;
	struct injection_result *result;
	struct error *error;
	int64_t started;
	struct table waiters_tried; // From thread id to the time.
	const char *obstacle;       // Why the latest thread would not do.
};

static int read_library(const char *path, struct call *call, struct error *error)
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
static int call_in_haste(struct injector *injector, struct tracee *tracee)
{
	errno = 0;
	int nice = getpriority(PRIO_PROCESS, tracee->tid);
	bool is_raised = !errno && !setpriority(PRIO_PROCESS, tracee->tid, PRIO_MIN);
	int status = stub_call(tracee, &injector->call, &injector->result->value, injector->error);

	if (is_raised)
		setpriority(PRIO_PROCESS, tracee->tid, nice);
	return status;
}

// Returns -EAGAIN while there is hope in trying again.
static int try_thread(struct injector *injector, pid_t tid)
{
	struct target *target = &injector->target;
	struct tracee tracee;

	if (loader_is_locked(target)) {
		injector->obstacle = "the dynamic loader's lock stayed taken";
		return -EAGAIN;
	}
	int64_t stopped = clock_now();
	int status = tracee_stop(&tracee, target, tid, injector->error);
	if (status)
		return status;

	if (!target_is_same_image(target)) {
		tracee_release(&tracee);
		return fail(injector->error, ESTALE,
			    "process %d has just started another program; try again", target->pid);
	}
	status = seccomp_check(&tracee, injector->error);
	bool may_run_code = !status && has_room_for_frame(&tracee);
	if (!status) {
		injector->obstacle =
			may_run_code
				? obstacle_at(&tracee)
				: "its threads were on stacks that are full or of unknown size";
		status = injector->obstacle ? -EAGAIN : call_in_haste(injector, &tracee);
	}
	if (may_run_code && !tracee.is_lost)
		transfer_resume(&tracee);
	tracee_release(&tracee);

	int64_t pause = clock_now() - stopped;
	if (pause > injector->result->longest_pause_ns)
		injector->result->longest_pause_ns = pause;
	return status;
}

static bool is_out_of_patience(const struct injector *injector)
{
	return clock_now() - injector->started > PATIENCE;
}

static int try_threads_of_kind(struct injector *injector, enum thread_kind kind)
{
	int status = -EAGAIN;

	vec_each(tid, &injector->target.threads) {
		if (is_out_of_patience(injector))
			break;
		int64_t tried = table_get(&injector->waiters_tried, *tid);
		if (kind != THREAD_RUNNING && tried && clock_now() - tried < WAITER_RESPITE)
			continue;
		for (int i = 0; i < TRIES_PER_ROUND && thread_kind(*tid) == kind; i++) {
			status = try_thread(injector, *tid);
			if (status != -EAGAIN)
				return status;
			if (kind != THREAD_RUNNING) {
				table_put(&injector->waiters_tried, *tid, clock_now());
				break;
			}
			usleep(50);
		}
	}
	return status;
}

int injector_run(const struct injection_request *request, struct injection_result *result,
		 struct error *error)
{
	static struct injector injector;
	struct target *target = &injector.target;

	injector = (struct injector){
		.call = { .function = request->function, .argument = request->argument },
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
		return status == -EAGAIN ? -ETIMEDOUT : status;
	injector.started = clock_now();
	if ((status = stub_plan(target, &injector.call, error)))
		return status;
	result->was_loaded = injector.call.loaded_function;
	tracee_prepare();
	// A stopped thread also waits for as long as we queue for a core.
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);

	do {
		if ((status = target_refresh(target, error)))
			return status;
		for (enum thread_kind kind = 0; kind < THREAD_KIND_COUNT; kind++) {
			if (clock_now() - injector.started < delays[kind])
				break;
			if ((status = try_threads_of_kind(&injector, kind)) != -EAGAIN)
				return status;
		}
		usleep(500);
	} while (!is_out_of_patience(&injector));

	return fail(error, ETIMEDOUT,
		    "no thread of process %d came to a safe point in %d s (%s); try again, or "
		    "start it under `ringside record`",
		    target->pid, (int)(PATIENCE / SECOND),
		    injector.obstacle
			    ?: "its threads were waiting in calls that must not be disturbed");
}
