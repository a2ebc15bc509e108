// The kernel takes some 40 ms to list its symbols, which is more than all else that a short
// recording costs. So those of its own image are kept in the user's cache folder. They are stored
// as distances from the first, so that the file does not tell where the kernel lies.
#pragma once

#include "collector/symbols/kernel_symbols.h"

// `build` identifies the kernel, and `base` is where its _stext is now. Fails if the file is
// missing, is of another kernel, is damaged, or could have been written by someone else.
bool kernel_cache_load(struct kernel_symbols *kernel, uint64_t build, uint64_t base);

// Keeps the symbols from `base` to the end of that stretch of code. Failing is harmless.
void kernel_cache_save(const struct kernel_symbols *kernel, uint64_t build, uint64_t base);
