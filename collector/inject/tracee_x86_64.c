#include "collector/inject/tracee.h"

#include "common/base/clock.h"

#include <cpuid.h>
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>

#define STOP_TIMEOUT (2 * SECOND)
#define RUN_TIMEOUT (10 * SECOND)
#define RUN_POLL_INTERVAL (40 * MICROSECOND)

#define SYSCALL_STOP (SIGTRAP | 0x80)
#define SYSCALL_SIZE 2

// What an interrupted call returns inside the kernel, which turns it into EINTR or a restart.
enum {
	ERESTARTSYS = 512,
	ERESTARTNOINTR = 513,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

// The XSAVE format.
#define SOFTWARE_BYTES_AT 464
#define FEATURES_AT 512
#define BASIC_VECTORS_SIZE 576
#define BASIC_FEATURES 3

#define CONTEXT_HAS_XSAVE_AND_SS 7 // UC_FP_XSTATE, UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS.
#define DIRECTION_FLAG 0x400

struct signal_frame {
	uint64_t return_address;
	ucontext_t context;
	_Alignas(64) uint8_t vectors[VECTOR_STATE_MAX + FP_XSTATE_MAGIC2_SIZE];
};

static uint32_t feature_ends[64];

void tracee_prepare(void)
{
	unsigned low, high, size, offset, unused;

	// In a virtual machine cpuid is too slow for the pause.
	if (!__get_cpuid_count(0xd, 0, &low, &unused, &unused, &high))
		return;
	for (int feature = 2; feature < 64; feature++)
		if (((uint64_t)high << 32 | low) >> feature & 1 &&
		    __get_cpuid_count(0xd, feature, &size, &offset, &unused, &unused))
			feature_ends[feature] = offset + size;
}

unsigned long long *syscall_argument(struct user_regs_struct *registers, int index)
{
	unsigned long long *all[] = { &registers->rdi, &registers->rsi, &registers->rdx,
				      &registers->r10, &registers->r8,  &registers->r9 };

	return all[index];
}

static bool request(const struct tracee *tracee, int what, uintptr_t address, uintptr_t data)
{
	return ptrace(what, tracee->tid, address, data) >= 0;
}

static bool set_registers(const struct tracee *tracee, const struct user_regs_struct *registers)
{
	return request(tracee, PTRACE_SETREGS, 0, (uintptr_t)registers);
}

static bool set_mask(const struct tracee *tracee, uint64_t mask)
{
	return request(tracee, PTRACE_SETSIGMASK, sizeof(mask), (uintptr_t)&mask);
}

// The stop's status, zero when there was none in time, or -1 when the thread has ended.
static int await_stop(const struct tracee *tracee, int64_t timeout)
{
	int64_t deadline = clock_now() + timeout;
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	for (;;) {
		siginfo_t info = { 0 };

		// WNOWAIT: once a stop is collected, its signal is lost if we die.
		if (waitid(P_PID, tracee->tid, &info,
			   WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
			return -1;
		if (info.si_pid)
			return info.si_code == CLD_TRAPPED ? info.si_status : -1;

		int64_t left = deadline - clock_now();
		if (left <= 0)
			return 0;
		sigtimedwait(&child, NULL, &(struct timespec){ left / SECOND, left % SECOND });
	}
}

static bool is_trap(int stop)
{
	return stop >> 8 == PTRACE_EVENT_STOP;
}

static int signal_to_pass_on(int stop)
{
	return is_trap(stop) || stop == SYSCALL_STOP ? 0 : stop;
}

// Brings a running thread, or one at the start of a system call, to where the kernel handles
// signals. SIGSTOP, the one signal that can come between, takes effect when we let go.
static bool trap(struct tracee *tracee, bool is_stopped)
{
	int stop = 0;

	do {
		if (!request(tracee, PTRACE_INTERRUPT, 0, 0) ||
		    (is_stopped && !request(tracee, PTRACE_CONT, 0, signal_to_pass_on(stop))))
			return false;
		stop = await_stop(tracee, STOP_TIMEOUT);
		is_stopped = true;
	} while (stop > 0 && !is_trap(stop));
	return stop > 0;
}

static uint64_t features_in_use(const struct tracee *tracee)
{
	uint64_t features;

	memcpy(&features, tracee->vectors + FEATURES_AT, sizeof(features));
	return features | BASIC_FEATURES;
}

// Not all that ptrace gave: rt_sigreturn drops a state larger than the thread's own signal frames.
static size_t vectors_in_use(const struct tracee *tracee)
{
	size_t size = BASIC_VECTORS_SIZE;

	for (int feature = 2; feature < 64; feature++)
		if (features_in_use(tracee) >> feature & 1 && feature_ends[feature] > size)
			size = feature_ends[feature];
	return size;
}

// Some calls, epoll_wait among them, fail with EINTR at any stop. With this code the kernel issues
// them again, unless a handler runs first. close has done its work even when it fails.
static void take_back_eintr(struct tracee *tracee)
{
	struct user_regs_struct *registers = &tracee->registers;

	if ((long)registers->orig_rax < 0 || (long)registers->rax != -EINTR ||
	    registers->orig_rax == SYS_close)
		return;
	registers->rax = -ERESTARTNOHAND;
	set_registers(tracee, registers);
}

int tracee_stop(struct tracee *tracee, const struct target *target, pid_t tid, struct error *error)
{
	struct iovec vectors = { tracee->vectors, sizeof(tracee->vectors) };

	*tracee = (struct tracee){ .target = target, .tid = tid };
	// Without the option, a stop at a system call becomes a fatal SIGTRAP if we die.
	if (!request(tracee, PTRACE_SEIZE, 0, PTRACE_O_TRACESYSGOOD)) {
		bool is_refused = errno == EPERM;
		char state = *procfs_field(tid, 0, "status", "State:");

		return is_refused && state && strchr("RSD", state)
			       ? fail_as_forbidden(target->pid, error)
			       : -EAGAIN;
	}
	request(tracee, PTRACE_INTERRUPT, 0, 0);
	int stop = await_stop(tracee, STOP_TIMEOUT);
	if (!stop)
		return fail(error, ETIMEDOUT,
			    "thread %d of process %d is stuck in the kernel; try again later", tid,
			    target->pid);
	if (stop < 0 || !request(tracee, PTRACE_GETREGS, 0, (uintptr_t)&tracee->registers))
		return -EAGAIN;

	if (is_trap(stop) && (stop & 0xff) != SIGTRAP) {
		request(tracee, PTRACE_DETACH, 0, 0);
		return fail_as_stopped(target->pid, error);
	}
	take_back_eintr(tracee);
	if (!is_trap(stop)) {
		request(tracee, PTRACE_DETACH, 0, stop);
		return -EAGAIN;
	}
	if (!request(tracee, PTRACE_GETSIGMASK, sizeof(tracee->mask), (uintptr_t)&tracee->mask) ||
	    !request(tracee, PTRACE_GETREGSET, NT_X86_XSTATE, (uintptr_t)&vectors) ||
	    vectors.iov_len == sizeof(tracee->vectors)) {
		request(tracee, PTRACE_DETACH, 0, 0);
		return fail_as_unsafe(target->pid, "its registers cannot be saved", error);
	}
	tracee->vectors_size = vectors.iov_len;
	return 0;
}

void tracee_release(struct tracee *tracee)
{
	struct iovec vectors = { tracee->vectors, tracee->vectors_size };

	// The registers come last: until then the frame is what restores the thread.
	if (tracee->frame && !tracee->is_lost &&
	    request(tracee, PTRACE_SETREGSET, NT_X86_XSTATE, (uintptr_t)&vectors) &&
	    set_mask(tracee, tracee->mask))
		set_registers(tracee, &tracee->registers);
	request(tracee, PTRACE_DETACH, 0, 0);
}

long tracee_syscall_number(const struct tracee *tracee)
{
	uint8_t code[5]; // mov $number, %eax

	// A sleep that was stopped before is resumed under another number.
	if (tracee->registers.orig_rax == SYS_restart_syscall &&
	    memory_read(tracee->target->memory, tracee->registers.rip - SYSCALL_SIZE - sizeof(code),
			code, sizeof(code)) &&
	    code[0] == 0xb8 && !code[2] && !code[3] && !code[4])
		return code[1];
	return tracee->registers.orig_rax;
}

static size_t frame_size(const struct tracee *tracee)
{
	return offsetof(struct signal_frame, vectors) + vectors_in_use(tracee) +
	       FP_XSTATE_MAGIC2_SIZE;
}

size_t tracee_frame_size(const struct tracee *tracee)
{
	return RED_ZONE + frame_size(tracee) + _Alignof(struct signal_frame);
}

static void fill_registers(const struct tracee *tracee, greg_t *saved)
{
	const struct user_regs_struct *from = &tracee->registers;
	const gregset_t all = {
		[REG_R8] = from->r8,
		[REG_R9] = from->r9,
		[REG_R10] = from->r10,
		[REG_R11] = from->r11,
		[REG_R12] = from->r12,
		[REG_R13] = from->r13,
		[REG_R14] = from->r14,
		[REG_R15] = from->r15,
		[REG_RDI] = from->rdi,
		[REG_RSI] = from->rsi,
		[REG_RBP] = from->rbp,
		[REG_RBX] = from->rbx,
		[REG_RDX] = from->rdx,
		[REG_RAX] = from->rax,
		[REG_RCX] = from->rcx,
		[REG_RSP] = from->rsp,
		[REG_RIP] = from->rip,
		[REG_EFL] = from->eflags,
		[REG_CSGSFS] = from->cs | from->ss << 48,
	};
	long code = -from->rax;

	memcpy(saved, all, sizeof(all));
	// rt_sigreturn restarts nothing, so an interrupted call is issued afresh.
	if ((long)from->orig_rax >= 0 && code >= ERESTARTSYS && code <= ERESTART_RESTARTBLOCK) {
		saved[REG_RAX] = tracee_syscall_number(tracee);
		saved[REG_RIP] -= SYSCALL_SIZE;
	}
}

static void fill_vectors(const struct tracee *tracee, uint8_t *saved)
{
	uint32_t size = vectors_in_use(tracee), end = FP_XSTATE_MAGIC2;
	struct _fpx_sw_bytes description = {
		.magic1 = FP_XSTATE_MAGIC1,
		.extended_size = size + sizeof(end),
		.xstate_bv = features_in_use(tracee),
		.xstate_size = size,
	};

	memcpy(saved, tracee->vectors, size);
	memcpy(saved + SOFTWARE_BYTES_AT, &description, sizeof(description));
	memcpy(saved + size, &end, sizeof(end));
}

// The frame's alternate stack is left zero, which rt_sigreturn ignores as too small.
static bool push_frame(struct tracee *tracee)
{
	static struct signal_frame frame;
	int memory = tracee->target->memory;
	size_t size = frame_size(tracee);
	uint64_t address =
		(tracee->registers.rsp - RED_ZONE - size) & -_Alignof(struct signal_frame);

	// Reading first finds a guard page without writing to what lies beyond it.
	if (!memory_read(memory, address, &frame, size))
		return false;
	memset(&frame, 0, size);
	frame.return_address = tracee->target->libc.sigreturn;
	frame.context.uc_flags = CONTEXT_HAS_XSAVE_AND_SS;
	frame.context.uc_mcontext.fpregs =
		(fpregset_t)(address + offsetof(struct signal_frame, vectors));
	memcpy(&frame.context.uc_sigmask, &tracee->mask, sizeof(tracee->mask));
	fill_registers(tracee, frame.context.uc_mcontext.gregs);
	fill_vectors(tracee, frame.vectors);
	if (!memory_write(memory, address, &frame, size))
		return false;
	tracee->frame = address;
	return true;
}

struct user_regs_struct tracee_working_registers(const struct tracee *tracee)
{
	struct user_regs_struct registers = tracee->registers;

	registers.rsp = tracee->frame;
	registers.orig_rax = -1; // Or the kernel would restart the interrupted call.
	registers.eflags &= ~DIRECTION_FLAG;
	return registers;
}

uint64_t tracee_saved_result(const struct tracee *tracee)
{
	return tracee->frame + offsetof(struct signal_frame, context.uc_mcontext.gregs[REG_RAX]);
}

static bool run_to_syscall(struct tracee *tracee)
{
	int stop = 0;

	do {
		if (!request(tracee, PTRACE_SYSCALL, 0, signal_to_pass_on(stop)))
			return false;
		stop = await_stop(tracee, STOP_TIMEOUT);
	} while (stop > 0 && stop != SYSCALL_STOP);
	return stop > 0;
}

long tracee_syscall(struct tracee *tracee, long number, const uint64_t arguments[6])
{
	if (tracee->is_lost)
		return -ESRCH;
	if (!tracee->frame && !push_frame(tracee))
		return -EFAULT;

	struct user_regs_struct registers = tracee_working_registers(tracee);
	registers.rip = tracee->target->libc.syscall_and_return;
	registers.rax = number;
	for (int i = 0; i < 6; i++)
		*syscall_argument(&registers, i) = arguments[i];
	// The mask comes second: only the frame would undo it.
	tracee->is_lost = !set_registers(tracee, &registers) || !set_mask(tracee, UINT64_MAX) ||
			  !run_to_syscall(tracee) || !trap(tracee, true) ||
			  !request(tracee, PTRACE_GETREGS, 0, (uintptr_t)&registers);
	return tracee->is_lost ? -ESRCH : (long)registers.rax;
}

static bool await_flag(struct tracee *tracee, uint64_t flag)
{
	int64_t deadline = clock_now() + RUN_TIMEOUT;
	uint64_t is_set = 0;

	while (!is_set) {
		int stop = await_stop(tracee, RUN_POLL_INTERVAL);

		if (stop < 0 || clock_now() > deadline ||
		    (stop && !request(tracee, PTRACE_CONT, 0, signal_to_pass_on(stop))) ||
		    !memory_read(tracee->target->memory, flag, &is_set, sizeof(is_set)))
			return false;
	}
	return true;
}

bool tracee_run(struct tracee *tracee, const struct user_regs_struct *registers, uint64_t flag,
		struct range code)
{
	struct user_regs_struct now;

	tracee->is_lost = true;
	if (!set_registers(tracee, registers) || !request(tracee, PTRACE_CONT, 0, 0) ||
	    !await_flag(tracee, flag) || !trap(tracee, false) ||
	    !request(tracee, PTRACE_GETREGS, 0, (uintptr_t)&now))
		return false;
	if (!range_holds(code, now.rip)) {
		// We were so late that it went back to its own work.
		tracee->registers = now;
		take_back_eintr(tracee);
		return false;
	}
	tracee->is_lost = false;
	return true;
}

void tracee_hand_over(struct tracee *tracee, const struct user_regs_struct *registers)
{
	tracee->is_lost = true;
	if (set_registers(tracee, registers))
		set_mask(tracee, tracee->mask);
}
