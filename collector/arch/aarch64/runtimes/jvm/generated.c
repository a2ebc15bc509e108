#include "collector/runtimes/jvm/frames.h"

#include "collector/arch/aarch64/binary/encoding.h"

#define COLOR_BITS 16
#define PROLOGUE_SIZE_MAX 512
#define EPILOGUE_MAX 5 // After the pop: authentication, a test for a safepoint, and the return.

// Compiled code may use x29 for anything, but always saves it with x30 at the top of its frame.
struct rule frames_fixed(uint64_t size)
{
	return size ? record_rule(RULE_FROM_SP, size) : entry_rule(8);
}

static bool moves_record(struct code *code, uint64_t address, struct transfer *transfer)
{
	uint32_t word;

	return code_word(code, address, &word) && transfer_decode(word, transfer) &&
	       transfer->count == 2 && transfer->base == ENCODED_SP &&
	       transfer->registers[0] == ENCODED_FP && transfer->registers[1] == ENCODED_LR;
}

// A small frame gets its room and then its record, and a large one the other way round. The code
// before that, which checks the receiver and the stack, leaves sp and x30 alone.
static struct rule frame_begun(struct code *code, const struct blob *blob, uint64_t pc)
{
	struct instruction instruction;
	struct transfer transfer;
	bool has_record = false;
	uint64_t size = 0;

	for (uint64_t at = blob->code; at < pc && size < blob->frame_size; at += INSTRUCTION_SIZE) {
		if (at - blob->code > PROLOGUE_SIZE_MAX || !code_decode(code, at, &instruction))
			return (struct rule){ .kind = RULE_UNKNOWN };
		if (instruction.effect == EFFECT_ADD_TO_SP)
			size -= (uint64_t)instruction.amount;
		else if (instruction.effect == EFFECT_LOSE_SP)
			size = blob->frame_size;
		has_record |= moves_record(code, at, &transfer);
	}
	if (!has_record && size && moves_record(code, pc, &transfer))
		return (struct rule){ .kind = RULE_FROM_SP, .offset = size & RULE_MAX_OFFSET };
	return frames_fixed(size);
}

uint64_t frames_size_left(struct code *code, uint64_t pc, uint64_t whole)
{
	struct instruction instruction;
	struct transfer transfer;

	if (moves_record(code, pc, &transfer) && transfer.is_load && transfer.write_back)
		return RECORD_SIZE;
	for (size_t i = 0; i < EPILOGUE_MAX && code_decode(code, pc, &instruction); i++) {
		if (instruction.effect == EFFECT_RETURN)
			return 0;
		if (instruction.effect != EFFECT_NONE && instruction.effect != EFFECT_BRANCH)
			break;
		pc += instruction.length;
	}
	return whole;
}

struct advice frames_in_prologue(struct code *code, const struct blob *blob, uint64_t pc,
				 struct rule usual)
{
	return (struct advice){ .rules = { frame_begun(code, blob, pc), usual } };
}

struct rule frames_by_pointer(void)
{
	return record_rule(RULE_FROM_FP, RECORD_SIZE);
}

uint64_t frames_uncolored(uint64_t reference)
{
	return reference >> COLOR_BITS;
}
