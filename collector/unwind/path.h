// One way through a function's code, and what it has done to the stack. Each CPU has the functions.
#pragma once

#include "collector/arch/unwind/frame.h"
#include "collector/binary/instruction.h"

enum {
	MAX_PROLOGUE_SIZE = 128,
	MAX_SHAPE_SIZE = 64 << 10
};

// A stack address, in terms of the registers at the start of the trace.
struct stack_place {
	enum {
		PLACE_UNKNOWN,
		PLACE_SP,
		PLACE_FP,
		PLACE_LINK, // No address, but the link register itself.
	} base;
	int32_t offset;
};

struct path {
	uint64_t address;
	struct stack_place sp, fp, sp_at_call;
	struct stack_place restored[ARRAY_SIZE(rule_registers)]; // Where each was last popped from.
	register_mask pushed;                                    // A bit for each register.
	// For a CPU with a link register: where its value is from, and where that and the frame
	// pointer were first stored.
	struct stack_place link, link_copy, link_before_copy, fp_copy;
	bool is_after_call;
};

static inline struct stack_place place_moved(struct stack_place place, int64_t amount)
{
	int64_t offset = place.offset + amount;

	if (offset < -RULE_MAX_OFFSET || offset > RULE_MAX_OFFSET)
		return (struct stack_place){ PLACE_UNKNOWN, 0 };
	return (struct stack_place){ place.base, (int32_t)offset };
}

// The effects on sp and fp that every CPU has.
static inline void path_move_pointers(struct path *path, const struct instruction *instruction)
{
	if (instruction->effect == EFFECT_ADD_TO_SP)
		path->sp = place_moved(path->sp, instruction->amount);
	else if (instruction->effect == EFFECT_SP_FROM_FP)
		path->sp = place_moved(path->fp, instruction->amount);
	else if (instruction->effect == EFFECT_FP_FROM_SP)
		path->fp = place_moved(path->sp, instruction->amount);
	else if (instruction->effect == EFFECT_LOSE_SP)
		path->sp.base = PLACE_UNKNOWN;
}

// `instruction` is the one at the path's address, which stays as it is.
void path_execute(struct path *path, struct code *code, const struct instruction *instruction);

// The rule at the start of the path, if `instruction` leaves the function.
struct rule path_rule_on_leaving(const struct path *path, struct code *code,
				 const struct instruction *instruction);

// Whether the indirect jump at the path's address is that of a PLT's first stub, to the loader.
bool path_enters_resolver(const struct path *path, struct code *code, struct rule *rule);
