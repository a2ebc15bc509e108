// A system call's result takes the place of its first argument. Most of libc's waits copy that
// from a register which outlives the call, up to glibc 2.40.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FIRST_ARGUMENT_REACH 8 // Instructions.
#define KEPT_REGISTER_FIRST 19
#define KEPT_REGISTER_LAST 28

// Arithmetic, or a load or store at an offset. None jumps, or changes a second register.
static inline bool is_plain_instruction(uint32_t word)
{
	return (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000 ||
	       (word & 0x3b000000) == 0x39000000;
}

static inline bool is_kept_register(uint32_t number)
{
	return number >= KEPT_REGISTER_FIRST && number <= KEPT_REGISTER_LAST;
}

// The register that still holds the first argument after the `svc` at `call`, or -1.
static inline int first_argument_register(const uint32_t *call)
{
	for (int back = 1; back <= FIRST_ARGUMENT_REACH; back++) {
		uint32_t word = call[-back], target = word & 31, source = word >> 16 & 31;

		if ((word & 0xffe0ffff) == 0xaa0003e0) // mov x0, SOURCE
			return is_kept_register(source) ? (int)source : -1;
		if (!is_plain_instruction(word) || !target || is_kept_register(target))
			break;
	}
	return -1;
}
