// No instruction jumps just anywhere without taking a register, and any system call ends the life
// of SVE's registers. So the trampoline is a signal frame, and the kernel puts everything back.
// That would also end the kernel's note of how to resume a sleep. So a thread in such a sleep loads
// the frame itself, and jumps by way of x0, which restart_syscall does not read.
#include "collector/inject/trampoline.h"

#include "collector/arch/aarch64/inject/regsets.h"
#include "collector/arch/aarch64/inject/restart.h"
#include "common/arch/wire/cpu.h"

#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>

#define TEXT(value) #value
#define NUMBER(macro) TEXT(macro)

// In the kernel's frame a siginfo_t comes before the context. It is not read, so the code is there.
#define FRAME_START (TRAMPOLINE_CODE_SIZE - 128)
#define SAVED_MASK (TRAMPOLINE_CODE_SIZE + 40)
#define SAVED_X0 (TRAMPOLINE_CODE_SIZE + 184)
#define SAVED_PC (SAVED_X0 + 256)
#define SAVED_FPSR (TRAMPOLINE_CODE_SIZE + 472)
#define NOTE_AT (TRAMPOLINE_CODE_SIZE - 8)

_Static_assert(sizeof(siginfo_t) == 128 && offsetof(ucontext_t, uc_sigmask) == 40 &&
		       offsetof(ucontext_t, uc_mcontext.regs) == 184 &&
		       offsetof(ucontext_t, uc_mcontext.__reserved) + 8 == 472,
	       "");

struct note {
	pid_t owner;
	uint32_t resumes_sleep;
};

// clang-format off
__asm__(".pushsection .rodata\n"
	".balign 16\n"
	".globl trampoline_code, trampoline_adding\n"
	".hidden trampoline_code, trampoline_adding\n"
	"trampoline_code:\n"
	"0:	svc #0\n"
	"1:	mov x0, #" NUMBER(SIG_SETMASK) "\n"
	"	mov x2, #0\n"
	"	mov x3, #8\n"
	"	mov x8, #" NUMBER(SYS_rt_sigprocmask) "\n"
	"	ldr w1, 0b + " NUMBER(NOTE_AT) " + 4\n"
	"	cbnz w1, 3f\n"
	// No handler may run while the frame is the stack.
	"	adr x1, 2f\n"
	"	svc #0\n"
	"	adr x0, 0b + " NUMBER(FRAME_START) "\n"
	"	mov sp, x0\n"
	"	mov x8, #" NUMBER(SYS_rt_sigreturn) "\n"
	"	svc #0\n"
	"trampoline_adding:\n"
	"	svc #0\n"
	"	tbnz x0, #63, 1b\n" // A failure adds nothing.
	"	adr x1, 0b + " NUMBER(SAVED_X0) "\n"
	"	ldr x2, [x1]\n"
	"	add x2, x2, x0\n"
	"	str x2, [x1]\n"
	"	b 1b\n"
	"3:	adr x1, 0b + " NUMBER(SAVED_FPSR) "\n"
	"	ldp w4, w5, [x1], #8\n"
	"	msr fpsr, x4\n"
	"	msr fpcr, x5\n"
	"	.irp four, v0.16b-v3.16b, v4.16b-v7.16b, v8.16b-v11.16b, v12.16b-v15.16b, "
		"v16.16b-v19.16b, v20.16b-v23.16b, v24.16b-v27.16b, v28.16b-v31.16b\n"
	"	ld1 {\\four}, [x1], #64\n"
	"	.endr\n"
	"	adr x1, 0b + " NUMBER(SAVED_MASK) "\n"
	"	svc #0\n"
	"	ldr x1, 0b + " NUMBER(SAVED_PC) " + 8\n"
	"	msr nzcv, x1\n"
	"	adr x0, 0b + " NUMBER(SAVED_X0) " + 8\n"
	"	.irp two, \"x1, x2\", \"x3, x4\", \"x5, x6\", \"x7, x8\", \"x9, x10\", "
		"\"x11, x12\", \"x13, x14\", \"x15, x16\", \"x17, x18\", \"x19, x20\", "
		"\"x21, x22\", \"x23, x24\", \"x25, x26\", \"x27, x28\", \"x29, x30\"\n"
	"	ldp \\two, [x0], #16\n"
	"	.endr\n"
	"	ldr x0, [x0, #8]\n"
	"	ret x0\n" // A return needs no landing pad.
	"2:	.quad -1\n"
	"	.org trampoline_code + " NUMBER(NOTE_AT) "\n"
	".popsection");
// clang-format on

extern const char trampoline_code[], trampoline_adding[];

static uint8_t *add_vectors(uint8_t *at, const struct user_fpsimd_struct *vectors)
{
	struct fpsimd_context record = { .head = { FPSIMD_MAGIC, sizeof(record) },
					 .fpsr = vectors->fpsr,
					 .fpcr = vectors->fpcr };

	memcpy(record.vregs, vectors->vregs, sizeof(record.vregs));
	return mempcpy(at, &record, sizeof(record));
}

// The registers are laid out as for ptrace.
static uint8_t *add_scalable(uint8_t *at, const uint8_t *set)
{
	struct scalable_header header;

	memcpy(&header, set, sizeof(header));
	size_t size = (SVE_SIG_REGS_SIZE(sve_vq_from_vl(header.length)) + 15) & -16ul;
	struct sve_context record = { .head = { SVE_MAGIC, (uint32_t)(sizeof(record) + size) },
				      .vl = header.length };

	return mempcpy(mempcpy(at, &record, sizeof(record)), set + sizeof(header), size);
}

struct trampoline trampoline_back_to(const thread_registers *registers, uint64_t mask)
{
	struct user_regs_struct general = rewound(registers);
	struct trampoline trampoline = { 0 };
	// The kernel refuses these flags, and so leaves the thread's alternate stack as it is.
	ucontext_t context = { .uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE };
	struct note note = { registers->tid,
			     wants_restart(registers) &&
				     registers_result(registers) == -ERESTART_RESTARTBLOCK };

	if (note.resumes_sleep)
		general.regs[CALL_NUMBER] = SYS_restart_syscall;
	memcpy(&context.uc_sigmask, &mask, sizeof(mask));
	memcpy(context.uc_mcontext.regs, general.regs, sizeof(general.regs));
	context.uc_mcontext.sp = general.sp;
	context.uc_mcontext.pc = general.pc;
	context.uc_mcontext.pstate = general.pstate;
	memcpy(mempcpy(trampoline.bytes, trampoline_code, NOTE_AT), &note, sizeof(note));

	uint8_t *at = mempcpy(trampoline.bytes + TRAMPOLINE_CODE_SIZE, &context,
			      offsetof(ucontext_t, uc_mcontext.__reserved));

	at = add_vectors(at, &registers->vectors);
	if (registers->scalable_size)
		at = add_scalable(at, registers->scalable);
	trampoline.size = (size_t)(at - trampoline.bytes) + 16; // An empty record ends them.
	return trampoline;
}

size_t trampoline_adding_entry(void)
{
	return (uintptr_t)trampoline_adding - (uintptr_t)trampoline_code;
}

static struct note note_of(const struct trampoline *trampoline)
{
	struct note note;

	memcpy(&note, trampoline->bytes + NOTE_AT, sizeof(note));
	return note;
}

static uint64_t word_at(const struct trampoline *trampoline, size_t offset)
{
	uint64_t word;

	memcpy(&word, trampoline->bytes + offset, sizeof(word));
	return word;
}

// A thread that is still on its way back blocks all signals, except at the two ends of that way. If
// it resumes a sleep, a handler may have interrupted it there.
static bool may_be_needed(const struct target *target, const struct trampoline *old, pid_t stopped)
{
	struct note note = note_of(old);
	pid_t tid = note.owner;

	if (memcmp(old->bytes, trampoline_code, NOTE_AT) != 0 || tid <= 0 ||
	    !*procfs_field(target->pid, tid, "status", "State:"))
		return false;
	uint64_t blocked = strtoull(procfs_field(target->pid, tid, "status", "SigBlk:"), NULL, 16);

	return blocked >> (__SIGRTMIN - 1) & 1 ||
	       (note.resumes_sleep && blocked & ~word_at(old, SAVED_MASK)) ||
	       (stopped && stopped != tid &&
		*procfs_field(target->pid, tid, "status", "State:") != 'S');
}

uint64_t trampoline_find_room(const struct target *target, const struct trampoline *wanted,
			      struct trampoline *old)
{
	old->size = wanted->size;
	for (size_t i = 0; i < ARRAY_SIZE(target->libc.code_ends); i++) {
		uint64_t code_end = target->libc.code_ends[i], at = (code_end + 15) & -16ul;

		if (at + old->size <= ((code_end + page_bytes() - 1) & -page_bytes()) &&
		    memory_read(target->memory, at, old->bytes, old->size) &&
		    word_at(wanted, SAVED_PC) - at >= TRAMPOLINE_CODE_SIZE &&
		    !may_be_needed(target, old, note_of(wanted).owner))
			return at;
	}
	return 0;
}
