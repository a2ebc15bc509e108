// Memory that the program makes executable. Its code could make system calls past the agent
// (common/wire/own_calls.h), and may change at any moment.
#pragma once

#include <link.h>
#include <stdbool.h>

// Not for a signal handler. The loader's lock keeps its callers apart.
void generated_code_note_module(const struct dl_phdr_info *module);
void generated_code_note_protection(int protection); // Before memory gets it, at anybody's request.
void generated_code_note_earlier(void);              // There was some before the agent came.
