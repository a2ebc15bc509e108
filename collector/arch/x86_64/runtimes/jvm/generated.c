#include "collector/runtimes/jvm/frames.h"

#include "collector/unwind/trace.h"

#define COLOR_SHIFT 12 // One of four bits from here on is set, and the address follows it.
#define EPILOGUE_MAX 3 // After the pop: a test for a safepoint, its branch, and the return.

// Compiled code may use fp for anything, but always saves it beside the return address.
struct rule frames_fixed(uint64_t size)
{
	return (struct rule){ .kind = size ? RULE_FROM_SP : RULE_UNKNOWN,
			      .offset = (uint32_t)size,
			      .saved = size > 8 ? frame_pointer_rule(8).saved : 0 };
}

uint64_t frames_size_left(struct code *code, uint64_t pc, uint64_t whole)
{
	struct instruction instruction;

	for (size_t i = 0; i < EPILOGUE_MAX && code_decode(code, pc, &instruction); i++) {
		if (instruction.effect == EFFECT_POP && instruction.reg == ENCODED_FP && !i)
			return 16;
		if (instruction.effect == EFFECT_RETURN)
			return 8;
		if (instruction.effect != EFFECT_NONE && instruction.effect != EFFECT_BRANCH)
			break;
		pc += instruction.length;
	}
	return whole;
}

struct advice frames_in_prologue(struct code *code, const struct blob *blob, uint64_t pc,
				 struct rule usual)
{
	(void)usual;
	return (struct advice){ .rules = { trace_from_entry(code, blob->code, pc),
					   trace_to_return(code, pc, false, UINT64_MAX) } };
}

struct rule frames_by_pointer(void)
{
	return frame_pointer_rule(8);
}

uint64_t frames_uncolored(uint64_t reference)
{
	unsigned color = reference >> COLOR_SHIFT & 15;

	return __builtin_popcount(color) == 1
		       ? reference >> (COLOR_SHIFT + 1 + __builtin_ctz(color))
		       : 0;
}
