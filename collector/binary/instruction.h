// Decodes machine code far enough to follow control and the stack pointer.
#pragma once

#include "collector/binary/elf.h"

enum effect {
	EFFECT_NONE,
	EFFECT_PADDING,
	EFFECT_PUSH,       // Of `reg`.
	EFFECT_POP,        // Into `reg`.
	EFFECT_ADD_TO_SP,  // sp += amount
	EFFECT_SP_FROM_FP, // sp = fp + amount
	EFFECT_FP_FROM_SP, // fp = sp + amount
	EFFECT_LOAD_FP,    // fp = the word at sp + amount
	EFFECT_FOLLOW_FP,  // fp = the word that it points to
	EFFECT_COPY_SP,    // Into a register other than fp.
	EFFECT_CLEAR_FP,
	EFFECT_LOSE_SP,       // It changes by an amount that the code does not show.
	EFFECT_POP_FRAME,     // sp = fp, and then fp is popped.
	EFFECT_CALL,          // To `target`.
	EFFECT_CALL_INDIRECT, // `target` is the slot that holds the address, or 0 if that varies.
	EFFECT_JUMP,
	EFFECT_JUMP_INDIRECT,
	EFFECT_BRANCH,
	EFFECT_RETURN,
	EFFECT_TRAP,
};

// For a copy between registers, with or without a constant added. `sp` and `fp` are their numbers.
static inline enum effect effect_of_copy(unsigned to, unsigned from, unsigned sp, unsigned fp)
{
	if (to == sp && from == sp)
		return EFFECT_ADD_TO_SP;
	if (to == sp)
		return from == fp ? EFFECT_SP_FROM_FP : EFFECT_LOSE_SP;
	if (from == sp)
		return to == fp ? EFFECT_FP_FROM_SP : EFFECT_COPY_SP;
	return EFFECT_NONE;
}

struct instruction {
	enum effect effect;
	unsigned length, reg; // The register is numbered as in the CPU's encoding.
	int64_t amount;
	uint64_t target;
};

// Reads code through a small buffer. Set `elf`, or for generated 64-bit code `read` and `source`,
// and leave the rest zero.
struct code {
	const struct elf *elf;
	size_t (*read)(const void *source, uint64_t address, void *bytes, size_t size);
	const void *source;
	uint64_t start;
	size_t size;
	uint8_t bytes[512];
};

static inline bool code_is_32_bit(const struct code *code)
{
	return code->elf && code->elf->is_32_bit;
}

// Returns how many bytes at `address` are in the buffer: `size` or more if they exist.
static inline size_t code_fetch(struct code *code, uint64_t address, size_t size)
{
	uint64_t skipped = address - code->start;

	if (skipped < code->size && code->size - skipped >= size)
		return code->size - skipped;
	code->start = address;
	code->size = code->elf
			     ? elf_read_at(code->elf, address, code->bytes, sizeof(code->bytes))
			     : code->read(code->source, address, code->bytes, sizeof(code->bytes));
	return code->size;
}

// NULL unless all `size` bytes (at most 64) exist. They last until the next call.
static inline const uint8_t *code_bytes(struct code *code, uint64_t address, size_t size)
{
	return code_fetch(code, address, size) >= size ? code->bytes + (address - code->start)
						       : NULL;
}

// A file may be for any CPU that ringside runs on.
bool code_decode(struct code *code, uint64_t address, struct instruction *instruction);

// Every instruction's address is a multiple of this.
uint8_t code_alignment(const struct elf *elf);

// Finds the call that would return to `address`.
bool code_call_before(struct code *code, uint64_t address, struct instruction *call);
