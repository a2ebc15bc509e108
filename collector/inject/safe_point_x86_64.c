#include "collector/inject/safe_point.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <linux/rseq.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define GET_RSEQ_CONFIGURATION 0x420f
#define GUARD_MAX (1 << 20)
#define HANDLER_DEPTH_MAX (64 << 10) // How far up the stack a signal frame is looked for.
#define LOADER_STATE_MAX (16 << 10)

static enum thread_kind timed_if(bool has_timeout)
{
	return has_timeout ? THREAD_IN_TIMED_WAIT : THREAD_WAITING;
}

// The calls listed here are those that no allocator makes with a lock held.
static enum thread_kind kind_of_call(long number, const uint64_t arguments[6])
{
	switch (number) {
	case SYS_futex:
		// Conditions, semaphores and joins. A mutex, such as malloc's, uses FUTEX_WAIT.
		return (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? THREAD_WAITING
									    : THREAD_KIND_COUNT;
	case SYS_clock_nanosleep:
	case SYS_flock:
	case SYS_msgrcv:
	case SYS_nanosleep:
	case SYS_pause:
	case SYS_poll:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_restart_syscall:
	case SYS_rt_sigsuspend:
	case SYS_select:
	case SYS_semop:
	case SYS_wait4:
	case SYS_waitid:
		return THREAD_WAITING;
	case SYS_epoll_pwait:
	case SYS_epoll_wait:
		return timed_if((int)arguments[3] >= 0);
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
		return timed_if(arguments[3]);
	case SYS_rt_sigtimedwait:
		return timed_if(arguments[2]);
	case SYS_accept: // A socket may have a timeout of its own.
	case SYS_accept4:
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
		return THREAD_IN_TIMED_WAIT;
	case SYS_getrandom:
	case SYS_io_uring_enter:
	case SYS_pread64:
	case SYS_pwrite64:
	case SYS_recvmsg:
	case SYS_sendfile:
	case SYS_sendmsg:
	case SYS_sendto:
	case SYS_write:
	case SYS_writev:
		return THREAD_IN_TRANSFER;
	default:
		return THREAD_KIND_COUNT;
	}
}

enum thread_kind thread_kind(pid_t tid)
{
	enum thread_kind kind = THREAD_RUNNING;
	char *text = (char *)procfs_field(tid, 0, "syscall", "");

	if (!*text)
		return THREAD_KIND_COUNT;
	if (*text != 'r') {
		long number = strtol(text, &text, 10);
		uint64_t arguments[6];

		for (int i = 0; i < 6; i++)
			arguments[i] = strtoull(text, &text, 16);
		kind = kind_of_call(number, arguments);
	}
	// Two kinds of thread that malloc does not expect to be called from.
	if (kind != THREAD_KIND_COUNT) {
		const char *name = procfs_field(tid, 0, "comm", "");

		if (!strncmp(name, "jemalloc_bg", 11) || !strncmp(name, "iou-", 4))
			return THREAD_KIND_COUNT;
	}
	return kind;
}

// The loader's locks are recursive mutexes, at places that change with every glibc. Nothing else
// in its state looks like one that is taken. Thread 0 stands for any.
static bool holds_loader_lock(const struct target *target, pid_t tid)
{
	static char state[LOADER_STATE_MAX];
	struct range range = target->libc.loader_state;
	size_t size =
		range.end - range.start < sizeof(state) ? range.end - range.start : sizeof(state);
	struct __pthread_mutex_s mutex;

	if (!memory_read(target->memory, range.start, state, size))
		return false;
	for (size_t at = 0; at + sizeof(mutex) <= size; at += sizeof(void *)) {
		memcpy(&mutex, state + at, sizeof(mutex));
		if (mutex.__kind == PTHREAD_MUTEX_RECURSIVE &&
		    (mutex.__lock == 1 || mutex.__lock == 2) && mutex.__count &&
		    mutex.__owner > 0 && mutex.__nusers == 1 &&
		    (!tid || mutex.__owner == procfs_status_number(tid, 0, "NSpid", tid)))
			return true;
	}
	return false;
}

bool loader_is_locked(const struct target *target)
{
	return holds_loader_lock(target, 0);
}

bool has_room_for_frame(const struct tracee *tracee)
{
	uint64_t sp = tracee->registers.rsp, thread_data = tracee->registers.fs_base;
	const struct region *stack = target_region(tracee->target, sp);

	if (!stack)
		return false;
	uint64_t bottom = sp - tracee_frame_size(tracee);
	if (!strcmp(stack->name, "[stack]")) {
		char byte; // Reading makes this stack grow, if it may.

		return memory_read(tracee->target->memory, bottom, &byte, 1);
	}
	if (bottom < stack->range.start)
		return false;

	// A coroutine's stack in the heap may end anywhere, so it takes a sign that the region is
	// one stack: a guard beneath it, or the thread's own data at its top.
	const struct region *below = target_region(tracee->target, stack->range.start - 1);
	return (below && !strncmp(below->permissions, "---", 3) &&
		below->range.end - below->range.start <= GUARD_MAX) ||
	       (tracee->tid != tracee->target->pid && thread_data > sp &&
		range_holds(stack->range, thread_data));
}

// A handler may have interrupted anything. Frames of handlers that have returned also lie about on
// the stack, but only a live one has a mask that lacks a signal which is blocked now.
static bool is_in_signal_handler(const struct tracee *tracee)
{
	static uint64_t words[HANDLER_DEPTH_MAX / sizeof(uint64_t)];
	const size_t mask_at = 1 + offsetof(ucontext_t, uc_sigmask) / sizeof(*words);

	if (!tracee->mask)
		return false;
	uint64_t sp = tracee->registers.rsp & -sizeof(*words);
	uint64_t size = target_region(tracee->target, sp)->range.end - sp;
	if (size > sizeof(words))
		size = sizeof(words);
	if (!memory_read(tracee->target->memory, sp, words, size))
		return true;
	for (size_t i = 0; i + mask_at < size / sizeof(*words); i++) {
		uint64_t flags = words[i + 1], link = words[i + 2], mask = words[i + mask_at];

		if (words[i] == tracee->target->libc.sigreturn && flags && flags < 8 && !link &&
		    mask != tracee->mask && !(mask & ~tracee->mask))
			return true;
	}
	return false;
}

// The kernel aborts such a sequence only if the thread is resumed straight into it.
static bool is_in_restartable_sequence(const struct tracee *tracee)
{
	// glibc 2.34 has no name for this. Before Linux 5.13 the request fails and leaves it zero.
	struct {
		uint64_t address;
		uint32_t size, signature, flags, unused;
	} area = { 0 };
	int memory = tracee->target->memory;
	struct rseq_cs sequence;
	uint64_t address;

	ptrace(GET_RSEQ_CONFIGURATION, tracee->tid, sizeof(area), &area);
	return area.address &&
	       memory_read(memory, area.address + offsetof(struct rseq, rseq_cs), &address,
			   sizeof(address)) &&
	       address && memory_read(memory, address, &sequence, sizeof(sequence)) &&
	       tracee->registers.rip - sequence.start_ip < sequence.post_commit_offset;
}

// malloc calls all over libc, so the only safe places in there are calls that it never makes. It
// does read and write, but through functions of its own.
static bool is_in_harmless_call(const struct tracee *tracee)
{
	struct user_regs_struct registers = tracee->registers;
	const struct libc *libc = &tracee->target->libc;
	uint64_t arguments[6];

	for (int i = 0; i < 6; i++)
		arguments[i] = *syscall_argument(&registers, i);
	return kind_of_call(tracee_syscall_number(tracee), arguments) != THREAD_KIND_COUNT &&
	       !range_holds(libc->uncancellable_read, registers.rip) &&
	       !range_holds(libc->uncancellable_write, registers.rip);
}

const char *obstacle_at(const struct tracee *tracee)
{
	const struct target *target = tracee->target;
	uint64_t pc = tracee->registers.rip;

	vec_each(code, &target->delicate_code)
		if (range_holds(*code, pc))
			return "its threads stayed in code that holds an allocator or the loader";
	if (range_holds(target->libc.code, pc) && !is_in_harmless_call(tracee))
		return "its threads stayed inside the C library";
	if (holds_loader_lock(target, tracee->tid))
		return "its threads held the dynamic loader's lock";
	if (is_in_signal_handler(tracee))
		return "its threads stayed in signal handlers";
	if (is_in_restartable_sequence(tracee))
		return "its threads stayed in restartable sequences";
	return NULL;
}
