// Before a thread stops, this kernel forgets the system call that it was in. A call that can be
// restarted has been rewound, with no sign of how it is to go on, and of any other the result has
// replaced the first argument. So we work the call out, and hand it back to the kernel at the end
// of another call, from where signals and restarts take their usual course.
#include "collector/arch/aarch64/inject/restart.h"

#include "collector/arch/aarch64/inject/call_file.h"
#include "collector/arch/aarch64/inject/regsets.h"
#include "collector/inject/stops.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>

#define SIGNAL_FRAME_MAX (16 << 10)

static uint64_t status_signals(pid_t tid, const char *key)
{
	return strtoull(procfs_field(tid, 0, "status", key), NULL, 16);
}

void registers_foresee(pid_t tid, thread_registers *registers)
{
	uint64_t values[9];
	bool is_in_call = read_call(tid, values) == ARRAY_SIZE(values);

	registers->seen_sp = is_in_call ? values[7] : 0;
	registers->seen_pc = is_in_call ? values[8] : 0;
}

static bool is_system_call(pid_t tid, uint64_t address)
{
	return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == SVC_0;
}

bool registers_are_in_frame(const thread_registers *registers, uint64_t top)
{
	static char stack[SIGNAL_FRAME_MAX];
	int memory = procfs_open(registers->tid, 0, "mem", O_RDONLY);
	size_t size = sizeof(stack);

	while (size && !memory_read(memory, top - size, stack, size))
		size -= sizeof(stack) / 16;
	close(memory);
	return memmem(stack, size, &registers->general, offsetof(struct user_regs_struct, pstate));
}

bool registers_doubt_call(const thread_registers *registers)
{
	return registers->is_in_call && registers->is_in_doubt;
}

// The kernel still has it, and tells while it takes the thread to be in a call.
static bool read_first_argument(pid_t tid, thread_registers *registers)
{
	int number = (int)registers->general.regs[CALL_NUMBER], none = -1;
	uint64_t values[9] = { 0 };
	bool is_read = number >= 0 &&
		       regset_set(tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number)) &&
		       read_call(tid, values) == ARRAY_SIZE(values);

	registers->first_argument = values[1];
	return regset_set(tid, NT_ARM_SYSTEM_CALL, &none, sizeof(none)) && is_read;
}

// A thread is also just after a call when a signal's handler has returned to there. Then the signal
// has ended the call, not we. No handler can have begun since we trace the thread.
bool registers_find_call(pid_t tid, thread_registers *registers)
{
	const struct user_regs_struct *general = &registers->general;

	if (!is_system_call(tid, general->pc - SYSCALL_SIZE))
		return false;
	registers->is_in_doubt =
		(registers->seen_pc != general->pc || registers->seen_sp != general->sp) &&
		status_signals(tid, "SigCgt:");
	registers->is_in_call =
		!(registers->is_in_doubt && registers_are_in_frame(registers, general->sp)) &&
		read_first_argument(tid, registers);
	return registers->is_in_call;
}

// Lets a thread that is before a call make it, with a stop pending so that it does not wait.
// Returns SYSCALL_STOP at the call's end, or whatever stop came before its start.
static int replay(pid_t tid)
{
	if (ptrace(PTRACE_SYSCALL, tid, NULL, NULL) < 0)
		return -1;
	int stop = stop_await(tid, STOP_TIMEOUT);

	if (stop != SYSCALL_STOP)
		return stop;
	if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) < 0 ||
	    ptrace(PTRACE_SYSCALL, tid, NULL, NULL) < 0)
		return -1;
	return stop_await(tid, STOP_TIMEOUT);
}

// These may not return to where they were made, or not soon. None is restarted where it matters.
static bool is_worth_replaying(uint64_t number)
{
	return number != SYS_clone && number != SYS_clone3 && number != SYS_execve &&
	       number != SYS_execveat && number != SYS_exit && number != SYS_exit_group &&
	       number != SYS_rt_sigreturn;
}

// Learns how the call ends by making it again. The thread is then back in a stop like the first.
static int take_rewound(pid_t tid, thread_registers *registers)
{
	struct user_regs_struct before = registers->general;
	int stop = replay(tid);

	if (stop != SYSCALL_STOP)
		return stop;
	if (!registers_get(tid, registers))
		return -1;
	registers->is_in_call = true;
	registers->first_argument = before.regs[0];
	registers->general.regs[7] = before.regs[7]; // At such a stop it says which kind that is.
	if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) < 0 ||
	    ptrace(PTRACE_CONT, tid, NULL, NULL) < 0)
		return -1;
	return stop_await(tid, STOP_TIMEOUT);
}

int registers_take(pid_t tid, int stop, thread_registers *registers)
{
	const struct user_regs_struct *general = &registers->general;

	if (!registers_get(tid, registers))
		return -1;
	registers->number_before = general->regs[CALL_NUMBER];
	if (!is_system_call(tid, general->pc))
		registers_find_call(tid, registers);
	else if (stop_is_trap(stop) && (stop & 0xff) == SIGTRAP &&
		 is_worth_replaying(general->regs[CALL_NUMBER]))
		stop = take_rewound(tid, registers);
	return stop <= 0 || regsets_get_rest(tid, registers) ? stop : -1;
}

// The kernel restarts a call with the first argument of the last one, and only a call can set that.
bool registers_prepare_return(pid_t tid, thread_registers *registers, uint64_t trampoline)
{
	if (!wants_restart(registers))
		return true;
	thread_registers harmless = registers_for_call(
		registers, trampoline,
		&(struct system_call){ SYS_getpid, { registers->first_argument } });

	registers->is_at_call_end =
		registers_set(tid, &harmless) && stop_at_syscall(tid) && stop_at_syscall(tid);
	return registers->is_at_call_end;
}

static void set_result(pid_t tid, struct user_regs_struct general, long result)
{
	general.regs[0] = (uint64_t)result;
	regset_set(tid, NT_PRSTATUS, &general, sizeof(general));
}

// A call that we have rewound must still fail if a handler runs before it. Detaching makes the
// kernel look for signals, and so act on the code.
void thread_let_go(pid_t tid, const thread_registers *registers, int signal)
{
	struct user_regs_struct now;

	if (registers->was_undone) {
		int stop = signal ?: replay(tid);

		signal = stop > 0 ? stop_signal(stop) : 0;
		if (signal && status_signals(tid, "SigCgt:") >> (signal - 1) & 1)
			set_result(tid, registers->general, -EINTR);
		else if (stop == SYSCALL_STOP && regset_get(tid, NT_PRSTATUS, &now, sizeof(now)) &&
			 (long)now.regs[0] == -EINTR)
			set_result(tid, now, -ERESTARTNOHAND);
	}
	ptrace(PTRACE_DETACH, tid, NULL, (uintptr_t)signal);
}
