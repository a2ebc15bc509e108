// The registers of one frame, and the stack that they point into.
#pragma once

#include "collector/unwind/unwind.h"

#include <string.h>

#define BIT(number) (1u << (number))

struct registers {
	uint64_t values[REGISTER_COUNT];
	uint32_t known;
};

struct position {
	struct registers registers;
	bool is_return; // The pc is a return address, not an instruction that was about to run.
};

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= BIT(number);
}

static inline size_t word_size(const struct raw_stack *stack)
{
	return stack->is_32_bit ? 4 : 8;
}

static inline bool copy_holds(const struct stack_copy *copy, uint64_t address, size_t size)
{
	uint64_t offset = address - copy->address; // An address below the copy wraps.

	return offset < copy->size && copy->size - offset >= size;
}

// Reads one word.
static inline bool stack_read(const struct raw_stack *stack, uint64_t address, uint64_t *value)
{
	for (size_t i = 0; i < 2; i++) {
		const struct stack_copy *copy = &stack->parts[i];
		uint32_t narrow;

		if (!copy_holds(copy, address, word_size(stack)))
			continue;
		if (stack->is_32_bit) {
			memcpy(&narrow, copy->bytes + (address - copy->address), sizeof(narrow));
			*value = narrow;
		} else {
			memcpy(value, copy->bytes + (address - copy->address), sizeof(*value));
		}
		return true;
	}
	return false;
}

// Whether an address in no known mapping may yet be in a new one.
static inline bool could_be_code(const struct raw_stack *stack, uint64_t address)
{
	return address >= 4096 && address >> 56 == 0 && !copy_holds(&stack->parts[0], address, 1);
}

// The registers that a callee keeps for its caller.
static inline uint32_t preserved_registers(bool is_32_bit)
{
	uint32_t both = BIT(REGISTER_FP) | BIT(REGISTER_BX);

	if (is_32_bit)
		return both | BIT(REGISTER_SI) | BIT(REGISTER_DI);
	return both | BIT(REGISTER_R12) | BIT(REGISTER_R13) | BIT(REGISTER_R14) | BIT(REGISTER_R15);
}

// From a register's number in an instruction, which for i386 is also its DWARF number.
static inline unsigned register_from_encoding(unsigned number)
{
	static const uint8_t first[] = { REGISTER_AX, REGISTER_CX, REGISTER_DX, REGISTER_BX,
					 REGISTER_SP, REGISTER_FP, REGISTER_SI, REGISTER_DI };

	return number < sizeof(first) ? first[number] : number;
}

// REGISTER_COUNT for one that we do not follow.
static inline unsigned register_from_dwarf(uint64_t number, bool is_32_bit)
{
	if (!is_32_bit)
		return number < REGISTER_COUNT ? (unsigned)number : REGISTER_COUNT;
	if (number < 8)
		return register_from_encoding((unsigned)number);
	return number == 8 ? REGISTER_PC : REGISTER_COUNT;
}
