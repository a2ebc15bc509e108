// The little machine code that the agent reads and writes. Each CPU gives these:
//
// jump_make() fills in a `struct jump` that leads from an empty function to `target`, or fails if
// there is no room for one. Its `code` belongs at `at`, where the function's return takes the first
// RETURN_SIZE bytes. is_after_foreign_call() says whether a return address follows the instruction
// with which libffi calls a function for its user.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include "agent/arch/x86_64/base/code.h"
#elif defined(__aarch64__)
#include "agent/arch/aarch64/base/code.h"
#endif
