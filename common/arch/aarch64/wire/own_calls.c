// Looks at the instructions before each `svc #0` for the ways in which compilers load its number
// into x8.
#include "common/wire/own_calls.h"

#include "common/arch/wire/syscall.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#define LOOK_BACK 48 // Instructions. A loop loads its constants once, well before the call.
#define WRAPPER_LENGTH 16
#define NUMBER_REGISTER 8
#define ANY_REGISTER 31
#define IS_WIDE 0x80000000u // The instruction names an x register, and not a w.

struct code_span {
	const uint8_t *bytes;
	size_t length; // In instructions.
};

static uint32_t instruction_at(struct code_span code, size_t index)
{
	uint32_t word;

	memcpy(&word, code.bytes + index * sizeof(word), sizeof(word));
	return word;
}

static struct code_span span_before(struct code_span code, size_t index, size_t most)
{
	size_t length = index < most ? index : most;

	return (struct code_span){ code.bytes + (index - length) * sizeof(uint32_t), length };
}

static bool has(struct code_span code, uint32_t word, uint32_t ignored)
{
	for (size_t i = 0; i < code.length; i++)
		if ((instruction_at(code, i) | ignored) == (word | ignored))
			return true;
	return false;
}

// Whether one is `mov TARGET, #value`.
static bool loads(struct code_span code, uint32_t target, uint16_t value)
{
	return has(code, 0x52800000 | value << 5 | target,
		   IS_WIDE | (target == ANY_REGISTER ? ANY_REGISTER : 0));
}

// It takes the number from its first argument or, unoptimised, from its frame.
static bool is_wrapper(struct code_span before)
{
	return has(before, 0x2a0003e8, IS_WIDE) ||    // mov x8, x0
	       has(before, 0x93407c08, 0) ||          // sxtw x8, w0
	       has(before, 0xb84003a8, 0x413ffc40) || // ldr x8, [sp or x29, #N]
	       has(before, 0xb88003a8, 0x013ffc40);   // the same with ldrsw
}

// Then a constant may have come by way of any register.
static bool is_copied(struct code_span before)
{
	struct code_span near = span_before(before, before.length, WRAPPER_LENGTH);

	return is_wrapper(near) || has(near, 0x2a0003e8, IS_WIDE | ANY_REGISTER << 16);
}

static bool is_direct(struct code_span before)
{
	bool is_exact = !is_copied(before);
	uint32_t number = is_exact ? NUMBER_REGISTER : ANY_REGISTER;

	return loads(before, ANY_REGISTER, SYS_seccomp) || loads(before, number, SYS_sigaltstack) ||
	       loads(before, number, SYS_mlockall) || loads(before, number, SYS_rt_sigaction) ||
	       loads(before, number, SYS_rt_sigprocmask) ||
	       (loads(before, ANY_REGISTER, SYS_prctl) &&
		loads(before, is_exact ? 0 : ANY_REGISTER, PR_SET_SECCOMP));
}

// The agent has no copy of such a wait's first argument (agent/arch/aarch64/signals/call.h).
static bool prefers_kernel(struct code_span before)
{
	static const uint16_t waits[] = { OWN_CALLS_WAITS };

	for (size_t i = 0; i < sizeof(waits) / sizeof(*waits); i++)
		if (loads(before, NUMBER_REGISTER, waits[i]))
			return true;
	if (is_wrapper(before) || (is_copied(before) && !loads(before, ANY_REGISTER, SYS_futex)))
		return true;
	return (loads(before, NUMBER_REGISTER, SYS_mmap) ||
		loads(before, NUMBER_REGISTER, SYS_mprotect)) &&
	       (loads(before, 2, PROT_READ | PROT_EXEC) ||
		loads(before, 2, PROT_READ | PROT_WRITE | PROT_EXEC));
}

void own_calls_search(struct own_calls *found, const uint8_t *bytes, size_t size)
{
	struct code_span all = { bytes, size / sizeof(uint32_t) };

	// The instruction's last byte is much the rarest.
	for (const uint8_t *at = bytes; (at = memchr(at, SVC_0 >> 24, bytes + size - at)); at++) {
		size_t index = (at - bytes) / sizeof(uint32_t);

		if (index == all.length || instruction_at(all, index) != SVC_0)
			continue;
		found->is_found |= is_direct(span_before(all, index, LOOK_BACK));
		found->has_wrapper |= is_wrapper(span_before(all, index, WRAPPER_LENGTH));
		found->prefers_kernel |= prefers_kernel(span_before(all, index, WRAPPER_LENGTH));
	}
	found->is_found |=
		found->has_wrapper && (loads(all, 0, SYS_seccomp) || loads(all, 0, SYS_prctl));
}
