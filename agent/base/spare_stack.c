#include "agent/base/spare_stack.h"

#include "agent/arch/base/cpu.h"
#include "agent/base/state.h"

#include <pthread.h>
#include <sys/resource.h>

#define ROOM_NEEDED 4096
#define SPARE_STACKS 32
#define SPARE_SIZE (16 << 10) // Also holds a handler of the program's, if its text faults.
#define DESCRIPTOR_WORDS 256  // glibc's description of a thread is longer than this.

// These cannot wait: blocked, they would kill.
#define FAULTS (1ul << (SIGSEGV - 1) | 1ul << (SIGBUS - 1) | 1ul << (SIGSYS - 1))

static _Alignas(16) char spare_stacks[SPARE_STACKS][SPARE_SIZE];
static atomic_flag is_taken[SPARE_STACKS];

// A stack pointer in this range has room. It is empty until it is known.
static __thread struct {
	uintptr_t start, size;
} roomy;

// glibc tells a thread's stack only through a function that allocates. The thread's descriptor is
// near the top of that stack, and holds its start, its size and the size of its guard.
static void find_own_stack(void *unused)
{
	const uintptr_t *words = (const uintptr_t *)pthread_self();
	uintptr_t self = (uintptr_t)words, end = (uintptr_t)__libc_stack_end;
	struct rlimit limit = { 0 };

	(void)unused;
	for (size_t i = 0; i + 2 < DESCRIPTOR_WORDS; i++) {
		uintptr_t start = words[i], size = words[i + 1], guard = words[i + 2];

		if (start && start < self && start + size - self < STACK_END_DISTANCE_MAX &&
		    guard < size && start + guard + ROOM_NEEDED < self) {
			roomy.start = start + guard + ROOM_NEEDED;
			roomy.size = self - roomy.start;
			return;
		}
	}
	// The main thread's arguments and environment count towards its limit.
	agent_syscall(SYS_getrlimit, RLIMIT_STACK, &limit);
	size_t size = (limit.rlim_cur < MAIN_STACK_SURE ? limit.rlim_cur : MAIN_STACK_SURE) / 2;

	roomy.start = end - size;
	roomy.size = size;
}

// A handler must not find the thread on our stack: a garbage collector's would scan from there.
__attribute__((noinline)) static void call_on_spare_stack(void (*function)(void *), void *argument)
{
	static const uint64_t blocked = ~FAULTS;
	uint64_t mask;
	size_t i = 0;

	if (!agent_may_call(SYS_rt_sigprocmask) ||
	    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &mask, sizeof(mask)))
		return function(argument);
	while (i < SPARE_STACKS &&
	       atomic_flag_test_and_set_explicit(&is_taken[i], memory_order_acquire))
		i++;
	if (i == SPARE_STACKS) {
		function(argument);
	} else {
		if (!roomy.start)
			call_on_stack(NULL, find_own_stack, spare_stacks[i] + SPARE_SIZE);
		call_on_stack(argument, function, spare_stacks[i] + SPARE_SIZE);
		atomic_flag_clear_explicit(&is_taken[i], memory_order_release);
	}
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

void call_with_room(void (*function)(void *argument), void *argument)
{
	if ((uintptr_t)__builtin_frame_address(0) - roomy.start < roomy.size)
		function(argument);
	else
		call_on_spare_stack(function, argument);
}
