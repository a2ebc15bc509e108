// The function table that Go 1.18 and later keep for their own tracebacks. Stripping leaves it in.
#pragma once

#include "collector/binary/elf.h"

struct go_table {
	const struct elf *elf; // NULL if the file has no such table.
	uint64_t text, count;
	uint64_t names, values, functions; // File offsets.
	size_t flags_offset;
};

struct go_function {
	uint64_t start;
	bool is_outermost, switches_stack;
	uint32_t frame_sizes; // For go_frame_size().
	char name[512];
};

void go_table_open(struct go_table *table, const struct elf *elf);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

// How far the stack pointer is below the return address.
bool go_frame_size(const struct go_table *table, const struct go_function *function,
		   uint64_t address, uint64_t *size);
