// The start of an agent that is preloaded.
#include "agent/api/libraries.h"
#include "agent/base/clock.h"
#include "agent/base/next.h"
#include "agent/interpose/endings.h"
#include "agent/interpose/loaded_code.h"
#include "agent/interpose/threads.h"
#include "agent/ring/handshake.h"
#include "agent/sampler/trigger.h"
#include "agent/signals/fallback.h"
#include "agent/signals/handler.h"
#include "agent/start/fork.h"
#include "agent/start/settings.h"

#include <fcntl.h>

#define STATUS_PIECE 4096
#define STATUS_OVERLAP 64

// Sanitizers that are linked into the program treat signals and memory as their own.
// NOLINTBEGIN(bugprone-reserved-identifier)
#pragma GCC visibility push(default)
extern void __asan_init(void) __attribute__((weak));
extern void __msan_init(void) __attribute__((weak));
extern void __tsan_init(void) __attribute__((weak));
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier)

static bool read_environment(char **environment)
{
	static const char prefix[] = AGENT_SETTINGS_VARIABLE "=";

	while (*environment && strncmp(*environment, prefix, sizeof(prefix) - 1) != 0)
		environment++;
	if (!*environment)
		return false;
	const char *text = *environment + sizeof(prefix) - 1;

	return read_settings(&text, &agent.settings);
}

static uint64_t status_field(const char *status, const char *name)
{
	const char *text = strstr(status, name);

	if (!text)
		return 0;
	text += strlen(name);
	return parse_number(&text, 10);
}

// Makes only calls that the loader has just made too, until it knows that there is no new filter.
static bool process_suits_agent(void)
{
	// A long list of groups comes before the filters, so the file is read in pieces that
	// overlap.
	char status[STATUS_PIECE + 1];
	long fd = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
	bool is_traced = false; // A debugger would stop at every sample.

	for (long kept = 0, got; fd >= 0; kept = STATUS_OVERLAP) {
		got = raw_syscall(SYS_read, fd, status + kept, STATUS_PIECE - kept);
		status[got > 0 ? kept + got : 0] = '\0';
		agent.is_confined |= status_field(status, "\nSeccomp_filters:\t") >
				     agent.settings.seccomp_filters;
		is_traced |= status_field(status, "\nTracerPid:\t") != 0;
		if (kept + got < STATUS_PIECE)
			break;
		memcpy(status, status + STATUS_PIECE - STATUS_OVERLAP, STATUS_OVERLAP);
	}
	if (fd >= 0)
		raw_syscall(SYS_close, fd);
	return !agent.is_confined && !is_traced && agent_has_room();
}

static bool begin(char **environment)
{
	if (!read_environment(environment) || !process_suits_agent())
		return false;
	struct own_calls calls = loaded_code_search_small();

	if (calls.is_found || !agent_map_link())
		return false;
	clock_find();
	agent.pid = this_thread.tid = (int)raw_syscall(SYS_getpid);
	if (!threads_adopt_main() || !handshake_connect(0))
		return false;
	libraries_start(false);
	agent_follow_forks();
	endings_watch();
	handler_install();
	fallback_after_handshake();
	loaded_code_watch();
	loaded_code_search_large(calls);
	if (!trigger_start_thread())
		fallback_request(FALLBACK_THREAD_SETUP);
	return true;
}

// The library is linked to be initialised before all others, so that their constructors and their
// threads are sampled. libc's has not run either: hence `environment` and not getenv().
__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	(void)count, (void)arguments;
	// An injected agent is loaded on a stack of its own, and waits for attach.c.
	if (__asan_init || __msan_init || __tsan_init ||
	    (uintptr_t)__libc_stack_end - (uintptr_t)__builtin_frame_address(0) >
		    MAIN_STACK_SURE / 2)
		return;
	// A libc that is preloaded ahead of us gets the calls that we must see.
	if (next()->sigaction && !begin(environment))
		agent.is_withdrawn = true; // Nothing will tell it what the program does by itself.
}
