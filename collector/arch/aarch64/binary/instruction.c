#include "collector/arch/aarch64/binary/decoder.h"

#include "collector/arch/aarch64/binary/encoding.h"

#define NOP 0xd503201f
#define AUTIA1716 0xd503219f

enum {
	ALWAYS = 14,    // This condition and the next.
	MAX_BETWEEN = 2 // Instructions between the load of a slot and the jump to what it held.
};

static bool changes_sp_by_unknown(uint32_t word)
{
	// and, orr and eor with a constant; add and sub of a register, or in 32 bits;
	// addvl, addpl and SME's two.
	bool may_write_sp = ((word & 0x1f800000) == 0x12000000 && word_field(word, 29, 2) != 3) ||
			    (word & 0x3fe00000) == 0x0b200000 ||
			    (word & 0xbf800000) == 0x11000000 || (word & 0xffa0f000) == 0x04205000;

	if (may_write_sp)
		return word_field(word, 0, 5) == ENCODED_SP;
	// ld1, st1 and the like, which move their base on.
	return (word & 0xbe800000) == 0x0c800000 && word_field(word, 5, 5) == ENCODED_SP;
}

static enum effect effect_of_data(uint32_t word, int64_t *amount)
{
	struct transfer transfer;
	unsigned to, from;

	if (addition_decode(word, &to, &from, amount))
		return effect_of_copy(to, from, ENCODED_SP, ENCODED_FP);
	*amount = 0;
	if (transfer_decode(word, &transfer) && transfer.base == ENCODED_SP &&
	    transfer.write_back) {
		*amount = transfer.write_back;
		return EFFECT_ADD_TO_SP;
	}
	if (changes_sp_by_unknown(word))
		return EFFECT_LOSE_SP;
	// mov of zero and of the zero register, in either width.
	if ((word & 0x7fffffff) == 0x5280001d || (word & 0x7fffffff) == 0x2a1f03fd)
		return EFFECT_CLEAR_FP;
	return word == NOP ? EFFECT_PADDING : EFFECT_NONE;
}

// With or without authentication.
static enum effect effect_of_indirect(uint32_t word)
{
	static const enum effect effects[16] = { EFFECT_JUMP_INDIRECT, EFFECT_CALL_INDIRECT,
						 EFFECT_RETURN, [8] = EFFECT_JUMP_INDIRECT,
						 EFFECT_CALL_INDIRECT };

	return effects[word_field(word, 21, 4)] ?: EFFECT_TRAP;
}

static enum effect go_to(enum effect effect, uint64_t address, int64_t instructions,
			 struct instruction *out)
{
	out->target = address + (uint64_t)(instructions * INSTRUCTION_SIZE);
	return effect;
}

static enum effect effect_of(uint32_t word, uint64_t address, struct instruction *out)
{
	if ((word & 0x7c000000) == 0x14000000) // b and bl
		return go_to(word >> 31 ? EFFECT_CALL : EFFECT_JUMP, address,
			     word_signed_field(word, 0, 26), out);
	if ((word & 0xff000000) == 0x54000000) // b.cond
		return go_to(word_field(word, 0, 4) >= ALWAYS ? EFFECT_JUMP : EFFECT_BRANCH,
			     address, word_signed_field(word, 5, 19), out);
	if ((word & 0x7e000000) == 0x34000000) // cbz and cbnz
		return go_to(EFFECT_BRANCH, address, word_signed_field(word, 5, 19), out);
	if ((word & 0x7e000000) == 0x36000000) // tbz and tbnz
		return go_to(EFFECT_BRANCH, address, word_signed_field(word, 5, 14), out);
	if ((word & 0xfe1ff000) == 0xd61f0000) {
		enum effect effect = effect_of_indirect(word);

		out->reg = word_field(word, 5, 5);
		if (effect == EFFECT_RETURN && out->reg == ENCODED_SP) // retaa and retab
			out->reg = ENCODED_LR;
		return effect;
	}
	// udf, brk and hlt
	if (!(word >> 16) || (word & 0xffe0001f) == 0xd4200000 || (word & 0xffe0001f) == 0xd4400000)
		return EFFECT_TRAP;
	return effect_of_data(word, &out->amount);
}

// The slot that `adrp` and `ldr` have just loaded into `reg`, or 0.
static uint64_t slot_in(struct code *code, uint64_t address, unsigned reg)
{
	struct transfer load;
	unsigned to, from;
	uint64_t page;
	int64_t amount;
	uint32_t word;

	for (int between = 0;; between++) {
		address -= INSTRUCTION_SIZE;
		if (between > MAX_BETWEEN || !code_word(code, address, &word))
			return 0;
		if (word != AUTIA1716 && !(addition_decode(word, &to, &from, &amount) && to != reg))
			break;
	}
	address -= INSTRUCTION_SIZE;
	if (!transfer_decode(word, &load) || !load.is_load || load.count != 1 ||
	    load.registers[0] != reg || !code_word(code, address, &word) ||
	    !page_decode(word, address, &to, &page) || to != load.base)
		return 0;
	return page + (uint64_t)load.offset;
}

bool aarch64_decode(struct code *code, uint64_t address, struct instruction *instruction)
{
	uint32_t word;

	*instruction = (struct instruction){ .length = INSTRUCTION_SIZE, .reg = ENCODED_NONE };
	if (!code_word(code, address, &word))
		return false;
	instruction->effect = effect_of(word, address, instruction);
	if (instruction->effect == EFFECT_CALL_INDIRECT ||
	    instruction->effect == EFFECT_JUMP_INDIRECT)
		instruction->target = slot_in(code, address, instruction->reg);
	return true;
}

bool aarch64_call_before(struct code *code, uint64_t address, struct instruction *call)
{
	uint64_t offset;

	return aarch64_decode(code, address - INSTRUCTION_SIZE, call) &&
	       (call->effect == EFFECT_CALL_INDIRECT ||
		(call->effect == EFFECT_CALL &&
		 (!code->elf || elf_offset_of(code->elf, call->target, &offset))));
}
