#include "collector/unwind/path.h"

#include "collector/arch/aarch64/binary/encoding.h"
#include "collector/unwind/trace.h"

#define WORD 8
#define ADD_REGISTERS 0x8b000000
#define RESOLVER_PUSH 0xa9bf7bf0 // stp x16, x30, [sp, #-16]!

static const struct stack_place nowhere = { PLACE_UNKNOWN, 0 }, first_fp = { PLACE_FP, 0 };

static bool is_at(struct stack_place place, struct stack_place other)
{
	return place.base != PLACE_UNKNOWN && place.base == other.base &&
	       place.offset == other.offset;
}

static void store(struct path *path, unsigned number, struct stack_place to)
{
	if (number == ENCODED_LR && path->link_copy.base == PLACE_UNKNOWN) {
		path->link_copy = to;
		path->link_before_copy = path->link;
	} else if (number == ENCODED_FP && path->fp_copy.base == PLACE_UNKNOWN &&
		   is_at(path->fp, first_fp)) {
		path->fp_copy = to;
	}
}

static void load(struct path *path, unsigned number, struct stack_place from)
{
	if (number == ENCODED_LR) {
		path->link = is_at(from, path->link_copy) ? path->link_before_copy : from;
	} else if (number == ENCODED_FP) {
		bool is_undone = is_at(from, path->fp_copy);

		path->restored[0] = is_undone ? nowhere : from;
		path->fp = is_undone ? first_fp : nowhere;
	}
}

static void move_registers(struct path *path, const struct transfer *transfer)
{
	struct stack_place base = transfer->base == ENCODED_SP   ? path->sp
				  : transfer->base == ENCODED_FP ? path->fp
								 : nowhere;

	for (unsigned i = 0; i < transfer->count; i++)
		(transfer->is_load ? load : store)(
			path, transfer->registers[i],
			place_moved(base, transfer->offset + (int64_t)i * WORD));
}

void path_execute(struct path *path, struct code *code, const struct instruction *instruction)
{
	struct transfer transfer;
	uint32_t word;

	if (code_word(code, path->address, &word) && transfer_decode(word, &transfer))
		move_registers(path, &transfer);
	path_move_pointers(path, instruction);
	if (instruction->effect == EFFECT_CALL || instruction->effect == EFFECT_CALL_INDIRECT)
		path->link = nowhere;
}

// For a frame whose size the code does not show, as when it is added from a register.
static struct rule rule_from_link(struct stack_place link)
{
	if (link.base == PLACE_SP && link.offset >= 0)
		return return_address_rule((uint64_t)link.offset, WORD);
	if (link.base == PLACE_FP && link.offset == WORD)
		return frame_pointer_rule(WORD);
	return link.base == PLACE_LINK ? unsaved_return_rule(WORD)
				       : (struct rule){ .kind = RULE_UNKNOWN };
}

static struct rule rule_at_start(const struct path *path)
{
	struct stack_place frame = path->sp, link = path->link, fp = path->restored[0];
	struct rule rule = { .kind = frame.base == PLACE_SP ? RULE_FROM_SP : RULE_FROM_FP,
			     .offset = (uint32_t)frame.offset & RULE_MAX_OFFSET };

	if (link.base == PLACE_LINK ? frame.base == PLACE_UNKNOWN : link.base != frame.base)
		return rule_from_link(link);
	if (link.base == PLACE_UNKNOWN || frame.offset < 0 ||
	    (link.base != PLACE_LINK &&
	     (link.offset < 0 ||
	      !rule_set_return_slot(&rule, (uint64_t)(frame.offset - link.offset), WORD))))
		return (struct rule){ .kind = RULE_UNKNOWN };
	if (frame.offset)
		rule.saved |= SAVED_OTHERS_UNKNOWN;
	if (fp.base != PLACE_UNKNOWN &&
	    (fp.base != frame.base ||
	     !rule_set_slot(&rule, 0, (uint64_t)(frame.offset - fp.offset), WORD)))
		rule.saved |= SAVED_FP_UNKNOWN;
	return rule;
}

// A switch adds an entry of its table to an address, which a tail call has no need of.
static bool is_switch(struct code *code, uint64_t address, const struct instruction *jump)
{
	uint32_t word;

	return jump->effect == EFFECT_JUMP_INDIRECT &&
	       code_word(code, address - INSTRUCTION_SIZE, &word) &&
	       (word & 0xff00001f) == (ADD_REGISTERS | jump->reg);
}

struct rule path_rule_on_leaving(const struct path *path, struct code *code,
				 const struct instruction *instruction)
{
	struct rule rule = rule_at_start(path);

	if (rule.kind == RULE_UNKNOWN ||
	    (code->elf && is_switch(code, path->address, instruction)) ||
	    (instruction->effect == EFFECT_RETURN && instruction->reg != ENCODED_LR))
		return (struct rule){ .kind = RULE_UNKNOWN };
	rule.is_guess = true;
	return rule;
}

// It has pushed a slot and x30, then loaded the loader's address in three instructions.
bool path_enters_resolver(const struct path *path, struct code *code, struct rule *rule)
{
	struct path popped = *path;
	uint32_t word;

	if (!code_word(code, path->address - UINT64_C(4) * INSTRUCTION_SIZE, &word) ||
	    word != RESOLVER_PUSH)
		return false;
	popped.sp = place_moved(path->sp, INT64_C(2) * WORD);
	*rule = rule_at_start(&popped);
	rule->is_guess = rule->kind != RULE_UNKNOWN;
	return true;
}

static bool builds_frame(const struct instruction *instruction)
{
	enum effect effect = instruction->effect;

	return effect == EFFECT_NONE || effect == EFFECT_PADDING || effect == EFFECT_BRANCH ||
	       effect == EFFECT_COPY_SP || effect == EFFECT_FP_FROM_SP ||
	       (effect == EFFECT_ADD_TO_SP && instruction->amount < 0);
}

struct rule trace_from_entry(struct code *code, uint64_t entry, uint64_t pc)
{
	// Places count from the frame address.
	struct path path = { .address = entry, .sp.base = PLACE_SP, .fp = first_fp };
	struct instruction instruction;

	for (; path.address < pc && path.address - entry < MAX_PROLOGUE_SIZE &&
	       code_decode(code, path.address, &instruction) && builds_frame(&instruction);
	     path.address += instruction.length)
		path_execute(&path, code, &instruction);
	bool has_fp = is_at(path.fp, path.fp_copy);
	struct stack_place base = has_fp ? path.fp : path.sp;
	struct rule rule = { .kind = has_fp ? RULE_FROM_FP : RULE_FROM_SP,
			     .offset = (uint32_t)-base.offset & RULE_MAX_OFFSET,
			     .is_guess = true,
			     .saved = SAVED_OTHERS_UNKNOWN };

	if (base.base != PLACE_SP || base.offset > 0 ||
	    (path.link_copy.base == PLACE_SP &&
	     !rule_set_return_slot(&rule, (uint64_t)-path.link_copy.offset, WORD)))
		return (struct rule){ .kind = RULE_UNKNOWN };
	if (path.fp_copy.base == PLACE_SP &&
	    !rule_set_slot(&rule, 0, (uint64_t)-path.fp_copy.offset, WORD))
		rule.saved |= SAVED_FP_UNKNOWN;
	return rule;
}

struct frame_shape trace_frame_shape(struct code *code, uint64_t start, uint64_t limit, uint64_t pc)
{
	bool varies = limit - start > MAX_SHAPE_SIZE, has_fp = false, is_in_body = false;
	struct instruction instruction;
	int64_t size = 0;

	for (uint64_t at = start; at < limit && at - start < MAX_SHAPE_SIZE;
	     at += instruction.length) {
		if (!code_decode(code, at, &instruction))
			return (struct frame_shape){ .varies = true };
		varies |= instruction.effect == EFFECT_LOSE_SP;
		is_in_body |= has_fp && (at >= pc || instruction.effect == EFFECT_BRANCH ||
					 !builds_frame(&instruction));
		if (!has_fp && instruction.effect == EFFECT_FP_FROM_SP) {
			has_fp = true;
			size = instruction.amount;
		} else if (has_fp && !is_in_body && instruction.effect == EFFECT_ADD_TO_SP) {
			size -= instruction.amount;
		}
	}
	// With no prologue, this is a part that the compiler split off from its function.
	return (struct frame_shape){ size > 0 && size < RULE_MAX_OFFSET ? (uint32_t)size : 0,
				     varies || !has_fp, !has_fp };
}
