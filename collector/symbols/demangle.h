// Names as a programmer would write them: qualified, and without parameters or hashes.
#pragma once

#include "collector/binary/elf_symbols.h"

// Returns false unless `symbol` is a C++ or Rust name. One that is too long ends in "...".
bool demangle(const char *symbol, char name[static SYMBOL_NAME_MAX]);

// For any symbol. It also loses what marks a compiler's copy or piece of a function (".cold").
void readable_name(const char *symbol, char name[static SYMBOL_NAME_MAX]);
