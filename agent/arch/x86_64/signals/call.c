// The context no longer holds the call's number, so it is read from where the code loaded it.
#include "agent/arch/signals/call.h"

#include "agent/sampler/sample.h"
#include "common/arch/x86_64/wire/call_number.h"

#define CODE_SEEN 48
#define CALL_SIZE 5

// By their numbers in an instruction. The call overwrites rcx and r11, so rax stands for them: it
// holds an error, and no call's number.
static const uint8_t places[] = { REG_RAX, REG_RAX, REG_RDX, REG_RBX, REG_RAX, REG_RBP,
				  REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_RAX,
				  REG_R12, REG_R13, REG_R14, REG_R15 };

// What the instruction that ends at `end` loads into a register from the stack, or -1 if it is no
// such. `target` is the register's number.
static long loaded_word(const uint8_t *end, uint8_t target, uintptr_t sp, uintptr_t fp)
{
	if (!memcmp(end - 5, (uint8_t[]){ 0x48, 0x8b, 0x44 | target << 3, 0x24 }, 4))
		return read_word(sp + (int8_t)end[-1]);
	if (!memcmp(end - 4, (uint8_t[]){ 0x48, 0x8b, 0x45 | target << 3 }, 3))
		return read_word(fp + (int8_t)end[-1]);
	return -1;
}

// From glibc 2.41 on, a wait that can be cancelled is made by one routine. Its caller loads the
// number into rsi, and after that only moves and pushes other registers.
static long number_in_caller(uintptr_t sp, uintptr_t fp)
{
	uint8_t code[CODE_SEEN], *end = code + sizeof(code);

	if (read_memory(code, read_word(sp) - CALL_SIZE - sizeof(code), sizeof(code)) !=
	    sizeof(code))
		return -1;
	for (sp += sizeof(sp); end > code + CALL_SIZE;) {
		if ((end[-3] & 0xf8) == 0x48 && end[-2] == 0x89 && end[-1] >= 0xc0) {
			end -= 3;
		} else if (end[-2] == 0x41 && (end[-1] & 0xf8) == 0x50) {
			end -= 2;
			sp += sizeof(sp);
		} else {
			return loaded_word(end, 6, sp, fp);
		}
	}
	return -1;
}

long call_number(const ucontext_t *context)
{
	const greg_t *registers = context->uc_mcontext.gregs;
	uint8_t code[CALL_NUMBER_REACH + SYSCALL_SIZE] = { 0 }, *call = code + CALL_NUMBER_REACH;
	uintptr_t pc = registers[REG_RIP];

	// The code may begin within that reach, at the start of this page.
	if (read_memory(code, pc - sizeof(code), sizeof(code)) != sizeof(code) &&
	    pc % PAGE_BYTES < sizeof(code))
		read_memory(code + sizeof(code) - pc % PAGE_BYTES, pc - pc % PAGE_BYTES,
			    pc % PAGE_BYTES);
	if (memcmp(call, "\x0f\x05", SYSCALL_SIZE) != 0)
		return -1;
	long number = call_number_before(call);

	if (number >= 0)
		return number;
	if (call[-2] == 0x31 && call[-1] == 0xc0) // xor %eax, %eax
		return SYS_read;
	if (call[-2] == 0x89 && (call[-1] & 0xc7) == 0xc0) // mov REGISTER, %rax
		return (int)
			registers[places[(call[-1] >> 3 & 7) | ((call[-3] & 0xf7) == 0x44) << 3]];
	if (!memcmp(call - CALL_SIZE, "\x4c\x89\x5c\x24\x08", CALL_SIZE)) // mov %r11, 8(%rsp)
		return number_in_caller(registers[REG_RSP], registers[REG_RBP]);
	return loaded_word(call, 0, registers[REG_RSP], registers[REG_RBP]);
}

// A second signal finds the number just before the instruction.
long call_wait_on(void)
{
	long result;

	__asm__ volatile("mov %1, %%eax; syscall"
			 : "=a"(result)
			 : "i"(SYS_restart_syscall)
			 : "rcx", "r11", "memory");
	return result;
}
