#include "common/arch/x86_64/wire/call_number.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define NUMBERS 512
#define REX_W 8
#define REX_R 4
#define REX_B 1

// The end of the instruction, if it only moves or clears something other than rax. Otherwise NULL.
static const uint8_t *after_move(const uint8_t *at, const uint8_t *end)
{
	uint8_t rex = (*at & 0xf0) == 0x40 ? *at++ : 0;

	if (end - at < 2)
		return NULL;
	uint8_t opcode = at[0], mode = at[1] >> 6, named = at[1] >> 3 & 7, other = at[1] & 7;

	if ((opcode & 0xf8) == 0xb8) // mov $constant, REGISTER
		return opcode & 7 || rex & REX_B ? at + (rex & REX_W ? 9 : 5) : NULL;
	bool sets_named = opcode == 0x8b || opcode == 0x8d || opcode == 0x63; // mov, lea, movslq
	bool sets_other = opcode == 0x89 || opcode == 0x31 || opcode == 0xc7; // mov, xor, mov

	if (sets_named ? !named && !(rex & REX_R)
		       : !sets_other || (mode == 3 && !other && !(rex & REX_B)))
		return NULL;
	at += 2;
	if (mode != 3 && other == 4 && at < end) // The next byte has the base.
		other = *at++ & 7;
	return at + (opcode == 0xc7 ? 4 : 0) + (mode == 1 ? 1 : 0) +
	       (mode == 2 || (!mode && other == 5) ? 4 : 0);
}

static long small_constant(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return value < NUMBERS ? (long)value : -1;
}

long call_number_before(const uint8_t *end)
{
	for (const uint8_t *at = end - 4; at >= end - CALL_NUMBER_REACH + 3; at--) {
		// mov $constant, %eax (with the prefix it would be r8d), or mov $constant, %rax
		if (!(at[-1] == 0xb8 && at[-2] != 0x41) && memcmp(at - 3, "\x48\xc7\xc0", 3) != 0)
			continue;
		const uint8_t *next = at + 4;

		while (next && next < end)
			next = after_move(next, end);
		if (next == end && small_constant(at) >= 0)
			return small_constant(at);
	}
	return end[-5] == 0xb8 ? small_constant(end - 4) : -1; // That prefix was an operand.
}
