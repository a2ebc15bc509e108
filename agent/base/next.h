// An interposed function has the name of a libc function, so the program calls it instead. `next`
// holds the functions that it would have called.
#pragma once

#include "agent/arch/base/cpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#define ERRNO_MAX 4095
#define INTERPOSED __attribute__((visibility("default")))

#define NEXT_FUNCTIONS(X)                                                                          \
	X(_Fork)                                                                                   \
	X(dlclose)                                                                                 \
	X(dlmopen)                                                                                 \
	X(dlopen)                                                                                  \
	X(execve)                                                                                  \
	X(execvpe)                                                                                 \
	X(mmap)                                                                                    \
	X(mmap64)                                                                                  \
	X(mprotect)                                                                                \
	X(popen)                                                                                   \
	X(posix_spawn)                                                                             \
	X(posix_spawnp)                                                                            \
	X(pthread_create)                                                                          \
	X(pthread_kill)                                                                            \
	X(pthread_sigqueue)                                                                        \
	X(setcontext)                                                                              \
	X(sigqueue)                                                                                \
	X(swapcontext)                                                                             \
	X(ptrace)                                                                                  \
	X(sigaction)                                                                               \
	X(siginterrupt)                                                                            \
	X(signal)                                                                                  \
	X(sigtimedwait)                                                                            \
	X(syscall)                                                                                 \
	X(system)                                                                                  \
	X(thrd_create)                                                                             \
	X(timer_create)

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" // Programs still call them.

typedef long wait_function(long a, long b, long c, long d, long e, long f);

struct next {
#define X(name) __typeof__(name) *(name);
	NEXT_FUNCTIONS(X)
#undef X
#define X(name, call) wait_function *(name);
	KEPT_WAITS(X)
#undef X
};

// The constructor makes the first call, so that no later one enters the loader.
const struct next *next(void);

// For signal handlers and allocators, which must have no way into the loader. Each is NULL until
// the agent has started.
extern struct next next_found;

bool next_is_libc(void); // Whether no other library stands between us and libc.

int next_sigaction(int signal, const struct sigaction *action); // The one of `next_found`.

// From the kernel's convention for failure to libc's.
static inline long with_errno(long result)
{
	if ((unsigned long)result < (unsigned long)-ERRNO_MAX)
		return result;
	errno = (int)-result;
	return -1;
}
