// Looks at the bytes before each `syscall` for the ways in which compilers load its number. Each
// test asks for enough bytes that chance does not pass it, even in a very large binary.
#include "common/wire/own_calls.h"

#include "common/arch/x86_64/wire/call_number.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOOK_BACK 192 // A loop loads its constants once, well before the call.
#define WRAPPER_SIZE CALL_NUMBER_REACH
#define RETURN 0xc3
#define JUMP 0xe9
#define SHORT_JUMP 0xeb
#define MOVE_TO_EAX 0xb8
#define MOVE_TO_EDX 0xba
#define MOVE_TO_EDI 0xbf
#define MOVE_TO_R10D 0xba // After a prefix.
#define MOVE_TO_RAX 0xc0  // The same.

struct code_span {
	const uint8_t *bytes;
	size_t size;
};

static bool has(struct code_span code, const char *instruction)
{
	return memmem(code.bytes, code.size, instruction, strlen(instruction));
}

static bool loads(struct code_span code, uint8_t opcode, uint16_t value)
{
	return memmem(code.bytes, code.size, (uint8_t[]){ opcode, value, value >> 8, 0, 0 }, 5);
}

static bool loads_any(struct code_span code, uint16_t value)
{
	for (int opcode = MOVE_TO_EAX; opcode <= MOVE_TO_RAX; opcode++)
		if (loads(code, opcode, value))
			return true;
	return false;
}

static bool is_direct(struct code_span before)
{
	return loads_any(before, SYS_seccomp) || loads(before, MOVE_TO_EAX, SYS_sigaltstack) ||
	       loads(before, MOVE_TO_EAX, SYS_mlockall) ||
	       (loads_any(before, SYS_prctl) && loads(before, MOVE_TO_EDI, PR_SET_SECCOMP)) ||
	       (loads(before, MOVE_TO_R10D, sizeof(uint64_t)) && has(before, "\x41\xba\x08") &&
		(loads_any(before, SYS_rt_sigaction) || loads_any(before, SYS_rt_sigprocmask)));
}

// The same two bytes are common inside a distance, which ends in a byte that is nearly 0 or -1.
static bool is_instruction(const uint8_t *last_byte, const uint8_t *end)
{
	if (end - last_byte < 3 || last_byte[-1] != 0x0f)
		return false;
	return last_byte[1] == RETURN ||
	       ((uint8_t)(last_byte[1] + 8) >= 16 && (uint8_t)(last_byte[2] + 1) >= 6);
}

// It moves each argument down by one register or, unoptimised, loads them from its frame.
static bool is_wrapper(struct code_span before)
{
	return (has(before, "\x89\xf8") && has(before, "\x48\x89\xf7") &&
		has(before, "\x48\x89\xd6")) ||
	       (before.bytes[before.size - 4] == 0x48 && before.bytes[before.size - 3] == 0x8b &&
		has(before, "\x48\x8b\x45") && has(before, "\x48\x8b\x7d"));
}

// The agent must be able to read a wait's number from the code or from a register
// (agent/arch/x86_64/signals/call.c).
static bool prefers_kernel(struct code_span before)
{
	static const uint16_t waits[] = { OWN_CALLS_WAITS, SYS_poll, SYS_select, SYS_pause,
					  SYS_epoll_wait };
	const uint8_t *end = before.bytes + before.size;
	struct code_span near = { end - WRAPPER_SIZE, WRAPPER_SIZE };
	// mov %rcx, %rax or mov %r11, %rax. The call overwrites both.
	bool is_lost = !memcmp(end - 3, "\x48\x89\xc8", 3) || !memcmp(end - 3, "\x4c\x89\xd8", 3);

	if ((loads(near, MOVE_TO_EAX, SYS_mmap) || loads(near, MOVE_TO_EAX, SYS_mprotect)) &&
	    (loads(near, MOVE_TO_EDX, PROT_READ | PROT_EXEC) ||
	     loads(near, MOVE_TO_EDX, PROT_READ | PROT_WRITE | PROT_EXEC)))
		return true;
	if (end[-5] == MOVE_TO_EAX || call_number_before(end) >= 0 || loads_any(before, SYS_futex))
		return false;
	// Bytes that only look like the instruction often follow a function that returns a small
	// number.
	for (const uint8_t *at = end;
	     at > near.bytes + 5 && at[-1] != RETURN && at[-1] != JUMP && at[-1] != SHORT_JUMP;
	     at--)
		for (size_t i = 0; i < sizeof(waits) / sizeof(*waits); i++)
			if (loads((struct code_span){ at - 5, 5 }, MOVE_TO_EAX, waits[i]))
				return true;
	return is_lost || is_wrapper(near);
}

void own_calls_search(struct own_calls *found, const uint8_t *bytes, size_t size)
{
	struct code_span all = { bytes, size };

	// The instruction is 0f 05, and its second byte is much the rarer.
	for (const uint8_t *at = bytes; (at = memchr(at, 0x05, bytes + size - at)); at++) {
		if (at == bytes || !is_instruction(at, bytes + size))
			continue;
		size_t reach = at - 1 - bytes < LOOK_BACK ? (size_t)(at - 1 - bytes) : LOOK_BACK;
		struct code_span before = { at - 1 - reach, reach };

		found->is_found |= is_direct(before);
		if (reach <= WRAPPER_SIZE)
			continue;
		found->has_wrapper |=
			is_wrapper((struct code_span){ at - 1 - WRAPPER_SIZE, WRAPPER_SIZE });
		found->prefers_kernel |= prefers_kernel(before);
	}
	found->is_found |= found->has_wrapper && (loads(all, MOVE_TO_EDI, SYS_seccomp) ||
						  loads(all, MOVE_TO_EDI, SYS_prctl));
}
