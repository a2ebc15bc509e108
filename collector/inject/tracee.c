#include "collector/inject/tracee.h"

#include "collector/inject/stops.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#define RUN_TIMEOUT (10 * SECOND)
#define RUN_POLL_INTERVAL (40 * MICROSECOND)

static bool request(const struct tracee *tracee, int what, uintptr_t address, uintptr_t data)
{
	return ptrace(what, tracee->tid, address, data) >= 0;
}

static bool set_mask(const struct tracee *tracee, uint64_t mask)
{
	return request(tracee, PTRACE_SETSIGMASK, sizeof(mask), (uintptr_t)&mask);
}

// Brings a running thread, or one at the start of a system call, to where the kernel handles
// signals. SIGSTOP, the one signal that can come between, takes effect when we let go.
static bool trap(struct tracee *tracee, bool is_stopped)
{
	int stop = 0;

	do {
		if (!request(tracee, PTRACE_INTERRUPT, 0, 0) ||
		    (is_stopped && !request(tracee, PTRACE_CONT, 0, stop_signal(stop))))
			return false;
		stop = stop_await(tracee->tid, STOP_TIMEOUT);
		is_stopped = true;
	} while (stop > 0 && !stop_is_trap(stop));
	return stop > 0;
}

// Some calls, epoll_wait among them, fail with EINTR at any stop. close has done its work even when
// it fails.
static bool has_eintr(const thread_registers *registers)
{
	long number = registers_call(registers).number;

	return number >= 0 && number != SYS_close && registers_result(registers) == -EINTR;
}

// With this code the kernel issues the call again, unless a handler runs first.
static void undo_eintr(struct tracee *tracee)
{
	thread_registers *registers = &tracee->registers;

	if (!has_eintr(registers) || registers_doubt_call(registers))
		return;
	registers_set_result(registers, -ERESTARTNOHAND);
	registers_set(tracee->tid, registers);
}

int tracee_stop(struct tracee *tracee, const struct target *target, pid_t tid, struct error *error)
{
	*tracee = (struct tracee){ .target = target, .tid = tid };
	// Without the option, a stop at a system call becomes a fatal SIGTRAP if we die.
	if (!request(tracee, PTRACE_SEIZE, 0, PTRACE_O_TRACESYSGOOD)) {
		bool is_refused = errno == EPERM;
		char state = *procfs_field(tid, 0, "status", "State:");

		return is_refused && state && strchr("RSD", state)
			       ? fail_as_forbidden(target->pid, error)
			       : -EAGAIN;
	}
	registers_foresee(tid, &tracee->registers);
	request(tracee, PTRACE_INTERRUPT, 0, 0);
	int stop = stop_await(tracee->tid, STOP_TIMEOUT);
	if (stop > 0)
		stop = registers_take(tid, stop, &tracee->registers);
	if (!stop)
		return fail(error, ETIMEDOUT,
			    "thread %d of process %d is stuck in the kernel; try again later", tid,
			    target->pid);
	if (stop < 0)
		return -EAGAIN;

	if (stop_is_trap(stop) && (stop & 0xff) != SIGTRAP) {
		request(tracee, PTRACE_DETACH, 0, 0);
		return fail_as_stopped(target->pid, error);
	}
	undo_eintr(tracee);
	if (!stop_is_trap(stop)) {
		thread_let_go(tid, &tracee->registers, stop);
		return -EAGAIN;
	}
	if (!request(tracee, PTRACE_GETSIGMASK, sizeof(tracee->mask), (uintptr_t)&tracee->mask)) {
		thread_let_go(tid, &tracee->registers, 0);
		return fail_as_unsafe(target->pid, "its registers cannot be saved", error);
	}
	return 0;
}

void tracee_release(struct tracee *tracee)
{
	if (!tracee->trampoline)
		return thread_let_go(tracee->tid, &tracee->registers, 0);
	// The registers come last: until then the trampoline is what restores the thread.
	if (!tracee->is_lost &&
	    registers_prepare_return(tracee->tid, &tracee->registers, tracee->trampoline) &&
	    set_mask(tracee, tracee->mask) && registers_set(tracee->tid, &tracee->registers))
		memory_write(tracee->target->memory, tracee->trampoline, tracee->covered.bytes,
			     tracee->covered.size);
	request(tracee, PTRACE_DETACH, 0, 0);
}

static bool write_trampoline(struct tracee *tracee)
{
	struct trampoline trampoline = trampoline_back_to(&tracee->registers, tracee->mask);
	uint64_t address = trampoline_find_room(tracee->target, &trampoline, &tracee->covered);

	if (address &&
	    memory_write(tracee->target->memory, address, trampoline.bytes, trampoline.size))
		tracee->trampoline = address;
	return tracee->trampoline;
}

long tracee_syscall(struct tracee *tracee, struct system_call call)
{
	if (tracee->is_lost)
		return -ESRCH;
	if (!tracee->trampoline && !write_trampoline(tracee))
		return -EFAULT;

	thread_registers registers =
		registers_for_call(&tracee->registers, tracee->trampoline, &call);

	// The mask comes second: only the trampoline would undo it.
	tracee->is_lost = !registers_set(tracee->tid, &registers) ||
			  !set_mask(tracee, UINT64_MAX) || !stop_at_syscall(tracee->tid) ||
			  !trap(tracee, true) || !registers_get(tracee->tid, &registers);
	return tracee->is_lost ? -ESRCH : registers_result(&registers);
}

// Only the thread itself can ask where that is.
static bool read_alternate_stack(struct tracee *tracee, stack_t *stack)
{
	long scratch = tracee_syscall(
		tracee, (struct system_call){ SYS_mmap,
					      { 0, sizeof(*stack), PROT_READ | PROT_WRITE,
						MAP_PRIVATE | MAP_ANONYMOUS, -1 } });

	if (scratch < 0)
		return false;
	bool is_read =
		!tracee_syscall(tracee, (struct system_call){ SYS_sigaltstack, { 0, scratch } }) &&
		memory_read(tracee->target->memory, scratch, stack, sizeof(*stack));

	tracee_syscall(tracee, (struct system_call){ SYS_munmap, { scratch, sizeof(*stack) } });
	return is_read;
}

bool tracee_was_in_call(struct tracee *tracee)
{
	const thread_registers *registers = &tracee->registers;
	stack_t stack;

	return !registers_doubt_call(registers) ||
	       (!registers_obstacle(registers) && read_alternate_stack(tracee, &stack) &&
		(!stack.ss_size ||
		 !registers_are_in_frame(registers, (uintptr_t)stack.ss_sp + stack.ss_size)));
}

void tracee_settle_doubt(struct tracee *tracee)
{
	if (has_eintr(&tracee->registers) && tracee_was_in_call(tracee))
		registers_set_result(&tracee->registers, -ERESTARTNOHAND);
}

static bool await_flag(struct tracee *tracee, uint64_t flag)
{
	int64_t deadline = clock_now() + RUN_TIMEOUT;
	uint64_t is_set = 0;

	while (!is_set) {
		int stop = stop_await(tracee->tid, RUN_POLL_INTERVAL);

		if (stop < 0 || clock_now() > deadline ||
		    (stop && !request(tracee, PTRACE_CONT, 0, stop_signal(stop))) ||
		    !memory_read(tracee->target->memory, flag, &is_set, sizeof(is_set)))
			return false;
	}
	return true;
}

bool tracee_run(struct tracee *tracee, const thread_registers *registers, uint64_t flag,
		struct range code)
{
	thread_registers now = tracee->registers;

	tracee->is_lost = true;
	if (!registers_set(tracee->tid, registers) || !request(tracee, PTRACE_CONT, 0, 0) ||
	    !await_flag(tracee, flag))
		return false;
	registers_foresee(tracee->tid, &now);
	if (!trap(tracee, false) || !registers_get(tracee->tid, &now))
		return false;
	if (!range_holds(code, registers_pc(&now))) {
		// We were so late that it went back to its own work.
		tracee->registers = now;
		if (registers_find_call(tracee->tid, &tracee->registers))
			undo_eintr(tracee);
		return false;
	}
	tracee->is_lost = false;
	return true;
}
