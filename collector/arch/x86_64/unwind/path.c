#include "collector/unwind/path.h"

#include "collector/unwind/trace.h"

static int32_t word_of(const struct code *code)
{
	return code_is_32_bit(code) ? 4 : 8;
}

static void restore(struct path *path, unsigned encoded, struct stack_place from)
{
	for (size_t i = 0; i < ARRAY_SIZE(rule_registers); i++)
		if (encoded != ENCODED_NONE && rule_registers[i] == register_from_encoding(encoded))
			path->restored[i] = from;
	if (encoded == ENCODED_FP)
		path->fp.base = PLACE_UNKNOWN;
}

void path_execute(struct path *path, struct code *code, const struct instruction *instruction)
{
	int32_t word = word_of(code);

	switch (instruction->effect) {
	case EFFECT_PUSH:
		path->pushed |= REGISTER_BIT(register_from_encoding(instruction->reg));
		path->sp = place_moved(path->sp, -word);
		break;
	case EFFECT_POP:
		restore(path, instruction->reg, path->sp);
		path->sp = place_moved(path->sp, word);
		break;
	case EFFECT_POP_FRAME:
		path->sp = place_moved(path->fp, word);
		restore(path, ENCODED_FP, path->fp);
		break;
	case EFFECT_LOAD_FP:
		restore(path, ENCODED_FP, place_moved(path->sp, instruction->amount));
		break;
	case EFFECT_FOLLOW_FP:
		restore(path, ENCODED_FP, path->fp);
		break;
	default:
		path_move_pointers(path, instruction);
	}
}

static unsigned slot_of(const struct path *path, size_t index, struct stack_place frame,
			int32_t word)
{
	struct stack_place from = path->restored[index];

	if (from.base == PLACE_UNKNOWN || (from.base == PLACE_SP && from.offset < 0))
		return SLOT_UNCHANGED;
	if (from.base != frame.base ||
	    (from.base == PLACE_FP && path->pushed & REGISTER_BIT(rule_registers[index]) && index))
		return SLOT_UNKNOWN;
	return slot_at((uint64_t)(frame.offset - from.offset), (size_t)word);
}

// The rule if the return address is `words` above the path's stack pointer.
static struct rule rule_on_leaving(const struct path *path, int32_t words, int32_t word)
{
	struct stack_place frame = place_moved(path->sp, (int64_t)(words + 1) * word);
	struct rule rule = { .kind = frame.base == PLACE_SP ? RULE_FROM_SP : RULE_FROM_FP,
			     .is_guess = true };
	// A function that calls has a frame. Without one, the path ran on into the next function.
	bool ran_on = path->sp_at_call.base == frame.base &&
		      path->sp_at_call.offset + word >= frame.offset;

	// Before a tail call, V8 takes a frame down by loading fp from it and then adding to sp.
	if (frame.base == PLACE_SP && path->restored[0].base == PLACE_FP &&
	    !path->restored[0].offset)
		return frame_pointer_rule((size_t)word);
	if (frame.base == PLACE_UNKNOWN || frame.offset < word || ran_on)
		return (struct rule){ .kind = RULE_UNKNOWN };
	rule.offset = (uint32_t)frame.offset;
	for (size_t i = 0; i < ARRAY_SIZE(rule_registers); i++)
		rule.saved |= slot_of(path, i, frame, word) << (SLOT_BITS * i);
	return rule;
}

struct rule path_rule_on_leaving(const struct path *path, struct code *code,
				 const struct instruction *instruction)
{
	(void)instruction;
	return rule_on_leaving(path, 0, word_of(code));
}

// It has pushed a slot, so two words are above the return address.
bool path_enters_resolver(const struct path *path, struct code *code, struct rule *rule)
{
	const uint8_t *push = code_bytes(code, path->address - 6, 2);

	if (!push || push[0] != 0xff || (push[1] != 0x35 && push[1] != 0xb3))
		return false;
	*rule = rule_on_leaving(path, 2, word_of(code));
	return true;
}

static bool builds_frame(const struct instruction *instruction)
{
	enum effect effect = instruction->effect;

	return effect == EFFECT_NONE || effect == EFFECT_PADDING || effect == EFFECT_BRANCH ||
	       effect == EFFECT_PUSH || effect == EFFECT_COPY_SP || effect == EFFECT_FP_FROM_SP ||
	       (effect == EFFECT_ADD_TO_SP && instruction->amount < 0);
}

struct rule trace_from_entry(struct code *code, uint64_t entry, uint64_t pc)
{
	int32_t word = word_of(code);
	struct path path = { .sp = { PLACE_SP, -word } }; // Places count from the frame address.
	struct instruction instruction;
	unsigned fp_slot = SLOT_UNCHANGED;

	for (uint64_t at = entry;
	     at < pc && at - entry < MAX_PROLOGUE_SIZE && path.fp.base == PLACE_UNKNOWN &&
	     code_decode(code, at, &instruction) && builds_frame(&instruction);
	     at += instruction.length) {
		path_execute(&path, code, &instruction);
		if (instruction.effect == EFFECT_PUSH && instruction.reg == ENCODED_FP && !fp_slot)
			fp_slot = slot_at((uint64_t)-path.sp.offset, (size_t)word);
	}
	bool has_fp = fp_slot && path.fp.base == PLACE_SP;
	struct stack_place base = has_fp ? path.fp : path.sp;

	if (base.base == PLACE_UNKNOWN || base.offset > -word)
		return (struct rule){ .kind = RULE_UNKNOWN };
	return (struct rule){ .kind = has_fp ? RULE_FROM_FP : RULE_FROM_SP,
			      .offset = (uint32_t)-base.offset,
			      .is_guess = true,
			      .saved = (SLOTS_ALL_UNKNOWN & ~SLOT_MAX) | fp_slot };
}

// i386 code makes a call early on, to learn its own address.
static bool ends_prologue(enum effect effect, bool is_32_bit)
{
	return effect != EFFECT_NONE && effect != EFFECT_PADDING && effect != EFFECT_COPY_SP &&
	       !(is_32_bit && effect == EFFECT_CALL);
}

struct frame_shape trace_frame_shape(struct code *code, uint64_t start, uint64_t limit, uint64_t pc)
{
	// The first subtraction may include padding for one call's arguments.
	const int64_t doubt = 16;
	enum {
		BEFORE,
		PROLOGUE,
		BODY
	} part = BEFORE;
	struct instruction instruction;
	bool varies = limit - start > MAX_SHAPE_SIZE;
	int64_t size = 0;

	for (uint64_t at = start;
	     at < limit && !(varies && (part == BODY || at >= pc)) && at - start < MAX_SHAPE_SIZE;
	     at += instruction.length) {
		if (!code_decode(code, at, &instruction))
			return (struct frame_shape){ .varies = true };
		enum effect effect = instruction.effect;

		varies |= effect == EFFECT_LOSE_SP;
		if (part == BEFORE && effect == EFFECT_FP_FROM_SP && !instruction.amount) {
			part = PROLOGUE;
		} else if (part != PROLOGUE || at >= pc) {
			continue;
		} else if (effect == EFFECT_PUSH &&
			   preserved_registers(code->elf->is_32_bit) &
				   REGISTER_BIT(register_from_encoding(instruction.reg))) {
			size += word_of(code);
		} else if (ends_prologue(effect, code->elf->is_32_bit)) {
			size -= effect == EFFECT_ADD_TO_SP ? instruction.amount : 0;
			part = BODY;
		}
	}
	bool is_useful = size > doubt && size < RULE_MAX_OFFSET;

	// With no prologue, this is a part that the compiler split off from its function.
	return (struct frame_shape){ is_useful ? (uint32_t)(size - doubt) : 0,
				     varies || part == BEFORE, part == BEFORE };
}
