// The state that all of the agent reads, and its system calls. It lives in somebody else's process,
// so it never allocates, starts a thread or keeps a descriptor, and it leaves errno alone.
//
// Unless marked otherwise, any function of the agent's may be called from a signal handler.
#pragma once

#include "agent/base/library.h"
#include "common/arch/wire/syscall.h"
#include "common/wire/handshake.h"
#include "common/wire/records.h"

#include <signal.h>
#include <time.h>
#include <ucontext.h>

#define POPULATE_WRITE 23 // For madvise; not in every libc's headers.
#define SYSCALL_NUMBERS 512
#define MAIN_STACK_SURE (128u << 20) // The kernel maps nothing else this close to the main stack.

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)

// The connection to the collector. It sits in a page that the kernel zeroes in every forked child,
// so that not even a raw clone() can write into its parent's rings.
struct link {
	struct shared_header *_Atomic shared; // NULL when there is no collector.
	struct shared_header *mapping;        // Stays, for a later collector's rings to replace.
	size_t mapping_size;
	uint32_t ring_count;
	atomic_flag claimed[RINGS_MAX];
};

struct agent {
	struct agent_settings settings;
	struct link *link;
	atomic_bool takes_signal; // Our handler has been put in place.
	int pid; // Differs from getpid() in a vfork child, which shares this memory.
	int (*clock)(clockid_t clock, struct timespec *time);
	clockid_t clock_id;
	bool is_confined;                // The program added a seccomp filter,
	bool forbidden[SYSCALL_NUMBERS]; // which may punish these.
	bool locks_future;               // The program has all new memory locked.
	bool is_quiet;                   // See fallback_yield().
	atomic_bool is_withdrawn;        // See fallback_withdraw().
	bool is_attached;                // Started, or started again, by attach.c.
};

// A thread's signal stack and what must outlive the thread. Reused, never unmapped.
struct thread_block {
	uint8_t signal_stack[SIGNAL_STACK_SIZE - 128];
	struct thread_block *next, *next_retired;
	void *(*routine)(void *argument);
	void *argument;
	size_t stack_size;
	uint64_t proxy_excludes;
	int pid, tid;
	atomic_int timer; // The kernel's id plus one; zero for none.
};

struct thread {
	struct thread_block *block;      // NULL in a thread that takes no samples.
	uintptr_t stack_low, stack_high; // Not all of it need be readable.
	int tid;
	bool is_timer_slow;
	bool must_finish;           // It goes on making calls although the agent has withdrawn.
	uint32_t skipped_periods;   // By its timer, as the collector asked.
	int64_t sampled_at;         // When its last sample was complete.
	bool has_left_signal_stack; // See masks.c.
	uint64_t proxy_excludes;    // See masks.c.
	stack_t shown_stack, tight_stack; // See signal_stacks.c.
};

extern struct agent agent;
extern __thread struct thread this_thread;

// Whether no filter of the program's, seen or unseen, could punish this system call.
bool agent_may_call(long number);
// The agent's own system calls: the others fail without being made.
long agent_syscall6(long number, long a, long b, long c, long d, long e, long f);

// Most have few arguments, and a call of this takes half the code.
__attribute__((noinline, unused)) static long agent_syscall3(long number, long a, long b, long c)
{
	return agent_syscall6(number, a, b, c, 0, 0, 0);
}

#define LONG_CALL(...) agent_syscall6(SYSCALL_WORDS(__VA_ARGS__))
#define SHORT_CALL(number, a, b, c, ...) agent_syscall3(number, (long)(a), (long)(b), (long)(c))
#define EIGHTH(a, b, c, d, e, f, g, chosen, ...) chosen
#define CALL_FOR(...)                                                                              \
	EIGHTH(__VA_ARGS__, LONG_CALL, LONG_CALL, LONG_CALL, SHORT_CALL, SHORT_CALL, SHORT_CALL,   \
	       SHORT_CALL, 0)
#define agent_syscall(...) CALL_FOR(__VA_ARGS__)(__VA_ARGS__, 0, 0, 0, 0)

static inline struct shared_header *agent_shared(void)
{
	return agent.link ? agent.link->shared : NULL;
}

// How much of the thread's own stack lies above `sp`; zero if `sp` is somewhere else.
static inline size_t own_stack_above(uintptr_t sp)
{
	return sp >= this_thread.stack_low && sp < this_thread.stack_high
		       ? this_thread.stack_high - sp
		       : 0;
}

int64_t agent_now(void);
bool agent_owns_process(void); // Not in a vfork child.
bool agent_is_detached(void);  // The attach has ended, and the program goes on without us.
bool agent_has_room(void);     // Under the limits on address space and data.
bool agent_map_link(void);
