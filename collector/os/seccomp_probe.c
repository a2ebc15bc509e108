#include "collector/os/seccomp_probe.h"

#include "collector/os/procfs.h"
#include "common/arch/wire/syscall.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define POPULATE_WRITE 23 // For madvise; not in every libc's headers.
#define OPTIONAL(name, ...)                                                                        \
	{                                                                                          \
#name, SYS_##name, false,                                                          \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}
#define AGENTS(name, ...)                                                                          \
	{                                                                                          \
#name, SYS_##name, true,                                                           \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

// Each has the arguments that filters look at, and otherwise such that it does nothing.
static const struct probed_call {
	const char *name;
	long number;
	bool is_needed_by_agent;
	long arguments[3];
} calls[] = {
	OPTIONAL(get_robust_list, -1),
	OPTIONAL(io_uring_setup, 0),
	OPTIONAL(openat2, -1),
	OPTIONAL(perf_event_open, 0),
	OPTIONAL(pidfd_getfd, -1),
	OPTIONAL(pidfd_open, -1),
	OPTIONAL(process_vm_readv, -1),
	OPTIONAL(ptrace, -1),
	OPTIONAL(sched_setaffinity, -1),
	OPTIONAL(sched_setattr, -1),
	OPTIONAL(timerfd_create, -1),
	OPTIONAL(timerfd_settime, -1),
	AGENTS(clock_gettime, CLOCK_THREAD_CPUTIME_ID),
	AGENTS(connect, -1),
	AGENTS(faccessat, -1),
	AGENTS(fcntl, -1, F_ADD_SEALS),
	AGENTS(ftruncate, -1),
	AGENTS(geteuid, 0),
	AGENTS(getpid, 0),
	AGENTS(getrlimit, RLIMIT_AS),
	AGENTS(getsockopt, -1, SOL_SOCKET, SO_PEERCRED),
	AGENTS(gettid, 0),
	AGENTS(madvise, 0, 0, MADV_DONTDUMP),
	AGENTS(madvise, 0, 0, MADV_DONTFORK),
	AGENTS(madvise, 0, 0, MADV_WIPEONFORK),
	AGENTS(madvise, 0, 0, POPULATE_WRITE),
	AGENTS(memfd_create, 0, MFD_CLOEXEC | MFD_ALLOW_SEALING),
	AGENTS(mincore, 1),
	AGENTS(ppoll, 0, -1),
	AGENTS(prctl, PR_GET_NAME),
	AGENTS(prctl, PR_SET_NAME),
	AGENTS(pwrite64, -1),
	AGENTS(restart_syscall, 0),
	AGENTS(rt_sigpending, 0),
	AGENTS(rt_sigqueueinfo, -1),
	AGENTS(rt_sigreturn, 0),
	AGENTS(rt_tgsigqueueinfo, -1),
	AGENTS(sendmsg, -1),
	AGENTS(sigaltstack, 0),
	AGENTS(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC),
	AGENTS(tgkill, -1),
	AGENTS(timer_create, CLOCK_THREAD_CPUTIME_ID),
	AGENTS(timer_delete, -1),
	AGENTS(timer_settime, -1),
};

static bool is_fatal[ARRAY_SIZE(calls)];

static void do_nothing(int signal)
{
	(void)signal;
}

static void make_call(const struct probed_call *call)
{
	sigset_t none;

	if (call->number != SYS_rt_sigreturn) {
		raw_syscall(call->number, call->arguments[0], call->arguments[1],
			    call->arguments[2]);
		return;
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGURG, do_nothing);
	kill(getpid(), SIGURG);
}

static _Noreturn void make_calls(volatile size_t *next)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 }); // One byte stops a piped dump too.
	signal(SIGSYS, SIG_DFL);
	for (; *next < ARRAY_SIZE(calls); ++*next)
		make_call(&calls[*next]);
	_exit(0);
}

static void probe(void)
{
	if (!procfs_status_number(getpid(), 0, "Seccomp", 0))
		return;
	volatile size_t *next = mmap(NULL, sizeof(*next), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (next == MAP_FAILED)
		return;
	while (*next < ARRAY_SIZE(calls)) {
		// With no signal at its end, so that nobody takes it for a command.
		long child = syscall(SYS_clone, 0, NULL, NULL, NULL, 0);

		if (!child)
			make_calls(next);
		if (child > 0)
			waitpid((int)child, NULL, __WALL);
		if (*next <
		    ARRAY_SIZE(calls)) // A call that could not be tried counts as fatal too.
			is_fatal[(*next)++] = true;
	}
	munmap((void *)next, sizeof(*next));
}

static const struct probed_call *find_fatal(long number)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, probe);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (is_fatal[i] &&
		    (number < 0 ? calls[i].is_needed_by_agent : calls[i].number == number))
			return &calls[i];
	return NULL;
}

bool seccomp_kills(long number)
{
	return find_fatal(number);
}

const char *seccomp_kills_agent(void)
{
	const struct probed_call *call = find_fatal(-1);

	return call ? call->name : NULL;
}
