// The kernel's functions, from text in the form of /proc/kallsyms.
#pragma once

#include "common/base/vec.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct kernel_symbol {
	uint64_t start;
	uint64_t name; // Into `names`; 0 marks the end of a stretch of code.
};

struct kernel_symbols {
	VEC(struct kernel_symbol) symbols;
	VEC(char) names;
};

// Reads nothing if the addresses are hidden.
void kernel_symbols_read(struct kernel_symbols *kernel, FILE *file);
void kernel_symbols_free(struct kernel_symbols *kernel);
const char *kernel_symbols_find(const struct kernel_symbols *kernel, uint64_t address); // Or NULL.
