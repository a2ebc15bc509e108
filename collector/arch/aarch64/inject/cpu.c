#include "collector/inject/cpu.h"

#include "collector/arch/aarch64/inject/regsets.h"
#include "collector/arch/aarch64/inject/restart.h"

#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#define BRANCH_TYPE (3 << 10) // In pstate. With it, the next instruction must be a landing pad.
#define HAS_SHADOW_STACKS (1ul << 32) // In AT_HWCAP.
#define LOOK_BACK 8                   // Instructions.

// Not in the headers of every glibc.
enum {
	SET_STREAMING = 0x40b,
	SET_MATRIX = 0x40c,
	SET_SHADOW_STACK = 0x410,
	HOLDS_SCALABLE = 1, // A flag in the header.
};

bool registers_get(pid_t tid, thread_registers *registers)
{
	registers->tid = tid;
	registers->is_in_call = registers->was_undone = registers->is_at_call_end = false;
	registers->is_in_doubt = registers->has_vectors = false;
	return regset_get(tid, NT_PRSTATUS, &registers->general, sizeof(registers->general));
}

// A CPU that lacks the set gives zeros.
static struct scalable_header header_of(pid_t tid, unsigned set)
{
	struct scalable_header header = { 0 };

	regset_get(tid, set, &header, sizeof(header));
	return header;
}

static const char *obstacle_of(pid_t tid)
{
	uint64_t shadow_stack[3] = { 0 };

	if (regset_get(tid, SET_SHADOW_STACK, shadow_stack, sizeof(shadow_stack)) &&
	    shadow_stack[0] & 1)
		return "its threads ran with shadow stacks";
	if (header_of(tid, SET_STREAMING).flags & HOLDS_SCALABLE ||
	    header_of(tid, SET_MATRIX).size > sizeof(struct scalable_header))
		return "its threads stayed in the CPU's matrix mode";
	return NULL;
}

bool regsets_get_rest(pid_t tid, thread_registers *registers)
{
	// A system call ends the life of all that SVE adds. The kernel may say that it has been
	// kept, if the thread has run since.
	struct scalable_header header = header_of(tid, NT_ARM_SVE);
	bool is_after_call = registers->is_in_call && registers->seen_pc == registers->general.pc;
	bool is_live = header.flags & HOLDS_SCALABLE && !wants_restart(registers) && !is_after_call;

	registers->obstacle = obstacle_of(tid);
	registers->scalable_size = is_live ? header.size : 0;
	if (registers->scalable_size > sizeof(registers->scalable)) {
		registers->obstacle = "its threads kept using very long vector registers";
		registers->scalable_size = 0;
	}
	registers->has_vectors =
		regset_get(tid, NT_ARM_TLS, &registers->thread_pointer, sizeof(uint64_t)) &&
		regset_get(tid, NT_PRFPREG, &registers->vectors, sizeof(registers->vectors)) &&
		(!registers->scalable_size ||
		 regset_get(tid, NT_ARM_SVE, registers->scalable, registers->scalable_size));
	return registers->has_vectors;
}

static bool set_vectors(pid_t tid, const thread_registers *registers)
{
	if (registers->scalable_size)
		return regset_set(tid, NT_ARM_SVE, registers->scalable, registers->scalable_size);
	return regset_set(tid, NT_PRFPREG, &registers->vectors, sizeof(registers->vectors));
}

bool registers_set(pid_t tid, const thread_registers *registers)
{
	struct user_regs_struct general =
		registers->is_at_call_end ? registers->general : rewound(registers);

	return (!registers->has_vectors || set_vectors(tid, registers)) &&
	       regset_set(tid, NT_PRSTATUS, &general, sizeof(general));
}

uint64_t registers_pc(const thread_registers *registers)
{
	return registers->general.pc;
}

uint64_t registers_sp(const thread_registers *registers)
{
	return registers->general.sp;
}

struct system_call registers_call(const thread_registers *registers)
{
	const unsigned long long *x = registers->general.regs;

	return (struct system_call){ registers->is_in_call ? (int)x[CALL_NUMBER] : -1,
				     { registers->first_argument, x[1], x[2], x[3], x[4], x[5] } };
}

long registers_result(const thread_registers *registers)
{
	return (long)registers->general.regs[0];
}

void registers_set_result(thread_registers *registers, long result)
{
	registers->general.regs[0] = (uint64_t)result;
	registers->was_undone = wants_restart(registers);
}

long registers_original_call(const thread_registers *registers, int memory)
{
	long number = registers_call(registers).number;
	uint32_t code[LOOK_BACK];

	if (number == SYS_restart_syscall)
		number = (int)registers->number_before;
	if (number != SYS_restart_syscall ||
	    !memory_read(memory, registers->general.pc - SYSCALL_SIZE - sizeof(code), code,
			 sizeof(code)))
		return number;
	for (size_t i = LOOK_BACK; i-- && code[i] != SVC_0;)
		if ((code[i] & 0x7fe0001f) == (0x52800000 | CALL_NUMBER)) // mov x8, #number
			return code[i] >> 5 & 0xffff;
	return number;
}

thread_registers registers_for_call(const thread_registers *own, uint64_t pc,
				    const struct system_call *call)
{
	thread_registers registers = *own;

	registers.is_in_call = registers.has_vectors = false;
	registers.general.pc = pc;
	registers.general.pstate &= ~(uint64_t)BRANCH_TYPE;
	registers.general.regs[CALL_NUMBER] = (uint64_t)call->number;
	memcpy(registers.general.regs, call->arguments, sizeof(call->arguments));
	return registers;
}

// The descriptor ends where the thread pointer points, and that word is never zero.
uint64_t registers_thread_descriptor(const thread_registers *registers, const struct target *target)
{
	uint64_t storage = 0;

	memory_read(target->memory, registers->thread_pointer, &storage, sizeof(storage));
	return storage && target->libc.descriptor_size
		       ? registers->thread_pointer - target->libc.descriptor_size
		       : 0;
}

const char *registers_obstacle(const thread_registers *registers)
{
	return registers->obstacle;
}

// Handlers return to the vDSO, by way of a register.
bool find_sigreturn(const struct module *libc, uint64_t *address)
{
	(void)libc;
	*address = 0;
	return true;
}

// It is a ucontext_t with no flags and no link, and the vector registers are its first record.
bool is_signal_frame(const uint64_t *words, size_t count, uint64_t sigreturn, uint64_t *mask)
{
	const size_t record_at = offsetof(ucontext_t, uc_mcontext.__reserved) / sizeof(*words);

	(void)sigreturn;
	if (count <= record_at)
		return false;
	*mask = words[offsetof(ucontext_t, uc_sigmask) / sizeof(*words)];
	return !words[0] && !words[1] &&
	       words[record_at] == (sizeof(struct fpsimd_context) << 32 | FPSIMD_MAGIC);
}

bool cpu_can_save_vectors(void)
{
	return true;
}

// Judged by the process's mappings, since a thread must not be stopped to ask it.
bool thread_has_shadow_stack(pid_t tid)
{
	if (!(getauxval(AT_HWCAP) & HAS_SHADOW_STACKS))
		return false;
	size_t size;
	char *mappings = procfs_read_whole(tid, 0, "smaps", &size);
	bool has_one = !mappings || strstr(mappings, " ss "); // Among the VmFlags.

	free(mappings);
	return has_one;
}
