// One piece of the machine code that V8 has compiled.
#pragma once

#include "collector/runtimes/node/functions.h"
#include "common/arch/wire/cpu.h"

enum code_kind {
	CODE_OTHER, // A stub, or a copy of the interpreter.
	CODE_BASELINE,
	CODE_OPTIMISED,
	CODE_REGULAR_EXPRESSION,
};

struct v8_code {
	uint64_t start, size;
	enum code_kind kind;
	uint64_t object, details; // See AT_CODE_DETAILS.
	uint64_t shared;          // Of optimised code.
	uint64_t identity;        // Other code that comes to lie here has another.
};

// Fails unless the instructions of some code start at that very address.
bool code_read(struct v8 *v8, uint64_t start, struct v8_code *code);

// An item of optimised code's details.
uint64_t code_detail(struct v8 *v8, const struct v8_code *code, enum constant index);

// Reads the last code that starts at or before `address` in the same page.
bool code_find_in_page(struct v8 *v8, uint64_t address, struct v8_code *code, bool *is_readable);
