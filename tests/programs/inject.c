// inject PID LIBRARY FUNCTION ARGUMENT [kill-after MICROSECONDS | kill-at COUNT | thread TID]
// Calls collector/inject and prints the outcome as JSON. With kill-after, the child that does the
// work is killed that long after it first traces the main thread. With kill-at, it is killed
// instead of making that many changes to a thread.
#include "collector/inject/inject.h"
#include "common/base/clock.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>

static int changes_left;

long __real_ptrace(int request, pid_t tid, void *address, void *data);
long __wrap_ptrace(int request, pid_t tid, void *address, void *data);

long __wrap_ptrace(int request, pid_t tid, void *address, void *data)
{
	bool only_reads = request == PTRACE_GETREGSET || request == PTRACE_PEEKTEXT;

	if (changes_left && !only_reads && !--changes_left)
		raise(SIGKILL);
	return __real_ptrace(request, tid, address, data);
}

static int tracer_of(pid_t pid)
{
	char path[64], line[256];
	int tracer = 0;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	FILE *status = fopen(path, "r");
	while (status && fgets(line, sizeof(line), status) &&
	       sscanf(line, "TracerPid: %d", &tracer) != 1)
		;
	if (status)
		fclose(status);
	return tracer;
}

static void kill_child(pid_t target, struct pollfd *done, int64_t delay)
{
	int child = 0;

	while (!poll(done, 1, 0) && !(child = tracer_of(target)))
		;
	for (int64_t end = clock_now() + delay; clock_now() < end;)
		;
	if (child) // Not reaped yet, so the id is still its own.
		kill(child, SIGKILL);
}

int main(int argc, char **argv)
{
	struct injection_result result = { 0 };
	struct injection *injection;
	struct error error = { "" };

	if (argc < 5)
		return 2;
	struct injection_request request = {
		.pid = atoi(argv[1]), .library = argv[2], .function = argv[3], .argument = argv[4]
	};
	int tid = argc == 7 && !strcmp(argv[5], "thread") ? atoi(argv[6]) : 0;
	bool has_delay = argc == 7 && !strcmp(argv[5], "kill-after");

	changes_left = argc == 7 && !strcmp(argv[5], "kill-at") ? atoi(argv[6]) : 0;
	int status = injection_start_in_thread(
		&request, (struct injection_thread){ tid, 100 * MILLISECOND, 0 }, &injection,
		&error);
	if (!status) {
		struct pollfd done = { injection_fd(injection), POLLIN, 0 };

		if (has_delay)
			kill_child(request.pid, &done, atoi(argv[6]) * MICROSECOND);
		poll(&done, 1, -1);
		status = injection_finish(injection, &result, &error);
	}
	printf("{\"status\": \"%s\", \"value\": %d, \"was_loaded\": %d, \"pause_ns\": %lld}\n",
	       status ? strerrorname_np(-status) : "ok", result.value, result.was_loaded,
	       (long long)result.longest_pause_ns);
	fputs(error.text, stderr);
	return 0;
}
