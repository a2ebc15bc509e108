#include "agent/interpose/endings.h"

#include "agent/base/next.h"
#include "agent/ring/writer.h"

INTERPOSED int dlclose(void *library)
{
	write_maps();
	int result = next()->dlclose(library);

	write_maps();
	return result;
}

static void report_end(int status)
{
	// A suite has no other way to learn the status.
	if (!agent_shared() || (agent.is_quiet && !agent.settings.send_command) ||
	    !agent_owns_process())
		return;
	write_maps();
	write_cpu_time(RECORD_PROCESS_END, CLOCK_PROCESS_CPUTIME_ID, status);
}

// Once it has withdrawn, the agent cannot tell a vfork child, but that ends in _exit().
static void on_process_end(int status, void *unused)
{
	struct cpu_time_record record = { .status = status };

	(void)unused;
	if (!agent.is_withdrawn)
		report_end(status);
	else if (agent.settings.send_command)
		write_record(RECORD_PROCESS_END, &record.record, sizeof(record));
}

// In a program that we start, this is the first handler to be set and so the last to run.
void endings_watch(void)
{
	static bool is_watching;

	is_watching = is_watching || !on_exit(on_process_end, NULL);
}

INTERPOSED void _exit(int status)
{
	report_end(status);
	for (;;) {
		raw_syscall(SYS_exit_group, status);
		raw_syscall(SYS_exit, status);
	}
}
