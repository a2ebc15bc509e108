#include "collector/inject/cpu.h"

#include "collector/inject/memory.h"
#include "collector/os/procfs.h"

#include <cpuid.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define SEARCH_RADIUS 2048

bool registers_get(pid_t tid, thread_registers *registers)
{
	return ptrace(PTRACE_GETREGS, tid, NULL, registers) >= 0;
}

bool registers_set(pid_t tid, const thread_registers *registers)
{
	return ptrace(PTRACE_SETREGS, tid, NULL, registers) >= 0;
}

// The kernel keeps the interrupted call in orig_rax, and restarts it from there.
void registers_foresee(pid_t tid, thread_registers *registers)
{
	(void)tid, (void)registers;
}

bool registers_find_call(pid_t tid, thread_registers *registers)
{
	(void)tid, (void)registers;
	return true;
}

bool registers_doubt_call(const thread_registers *registers)
{
	(void)registers;
	return false;
}

bool registers_are_in_frame(const thread_registers *registers, uint64_t top)
{
	(void)registers, (void)top;
	return false;
}

int registers_take(pid_t tid, int stop, thread_registers *registers)
{
	return registers_get(tid, registers) ? stop : -1;
}

bool registers_prepare_return(pid_t tid, thread_registers *registers, uint64_t trampoline)
{
	(void)tid, (void)registers, (void)trampoline;
	return true;
}

void thread_let_go(pid_t tid, const thread_registers *registers, int signal)
{
	(void)registers;
	ptrace(PTRACE_DETACH, tid, NULL, (uintptr_t)signal);
}

uint64_t registers_pc(const thread_registers *registers)
{
	return registers->rip;
}

uint64_t registers_sp(const thread_registers *registers)
{
	return registers->rsp;
}

struct system_call registers_call(const thread_registers *registers)
{
	return (struct system_call){ (long)registers->orig_rax,
				     { registers->rdi, registers->rsi, registers->rdx,
				       registers->r10, registers->r8, registers->r9 } };
}

long registers_result(const thread_registers *registers)
{
	return (long)registers->rax;
}

void registers_set_result(thread_registers *registers, long result)
{
	registers->rax = result;
}

long registers_original_call(const thread_registers *registers, int memory)
{
	uint8_t code[5]; // mov $number, %eax

	if (registers->orig_rax == SYS_restart_syscall &&
	    memory_read(memory, registers->rip - SYSCALL_SIZE - sizeof(code), code, sizeof(code)) &&
	    code[0] == 0xb8 && !code[2] && !code[3] && !code[4])
		return code[1];
	return (long)registers->orig_rax;
}

thread_registers registers_for_call(const thread_registers *own, uint64_t pc,
				    const struct system_call *call)
{
	thread_registers registers = *own;

	registers.orig_rax = -1;
	registers.rip = pc;
	registers.rax = call->number;
	registers.rdi = call->arguments[0];
	registers.rsi = call->arguments[1];
	registers.rdx = call->arguments[2];
	registers.r10 = call->arguments[3];
	registers.r8 = call->arguments[4];
	registers.r9 = call->arguments[5];
	return registers;
}

uint64_t registers_thread_descriptor(const thread_registers *registers, const struct target *target)
{
	uint64_t self;

	return memory_read(target->memory, registers->fs_base, &self, sizeof(self)) &&
			       self == registers->fs_base
		       ? self
		       : 0;
}

const char *registers_obstacle(const thread_registers *registers)
{
	(void)registers;
	return NULL;
}

// The code has no name, but lies beside sigaction(). An agent that is there already has redirected
// that name, but not its alias.
bool find_sigreturn(const struct module *libc, uint64_t *address)
{
	uint64_t start = module_find(libc, "__sigaction").start - SEARCH_RADIUS;
	char code[2 * SEARCH_RADIUS];

	if (!memory_read(libc->memory, start, code, sizeof(code)))
		return false;
	// mov $SYS_rt_sigreturn, %rax; syscall. Some assemblers shorten it to %eax.
	const char *found = memmem(code, sizeof(code), "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9)
				    ?: memmem(code, sizeof(code), "\xb8\x0f\0\0\0\x0f\x05", 7);

	*address = found ? start + (found - code) : 0;
	return found;
}

// It is the handler's return address and then a ucontext_t, which starts with flags and a link.
bool is_signal_frame(const uint64_t *words, size_t count, uint64_t sigreturn, uint64_t *mask)
{
	const size_t mask_at = 1 + offsetof(ucontext_t, uc_sigmask) / sizeof(*words);

	if (count <= mask_at)
		return false;
	*mask = words[mask_at];
	return words[0] == sigreturn && words[1] && words[1] < 8 && !words[2];
}

const char *obstacle_to_resuming(const struct target *target)
{
	(void)target;
	return NULL;
}

bool cpu_can_save_vectors(void)
{
	unsigned features = 0, unused;

	__get_cpuid(1, &unused, &unused, &features, &unused);
	return features & bit_OSXSAVE;
}

bool thread_has_shadow_stack(pid_t tid)
{
	return strstr(procfs_field(tid, 0, "status", "x86_Thread_features:"), "shstk");
}
