// How calls get from one file to another: through a slot that the loader fills in.
#pragma once

#include "collector/binary/elf_symbols.h"

struct import {
	char name[SYMBOL_NAME_MAX]; // Or "", when a function of this file picks the target.
	uint64_t picker;
};

bool linkage_find_import(const struct elf *elf, uint64_t slot, struct import *import);
bool linkage_find_export(const struct elf *elf, const char *name, Elf64_Sym *symbol);
bool linkage_find_variable(const struct elf *elf, const char *name, Elf64_Sym *symbol);

// The PLT section that holds `address`, or NULL.
const Elf64_Shdr *linkage_plt_at(const struct elf *elf, uint64_t address);

// The slot that the stub at `address` jumps through, or 0.
uint64_t linkage_stub_slot(const struct elf *elf, const Elf64_Shdr *plt, uint64_t address);
