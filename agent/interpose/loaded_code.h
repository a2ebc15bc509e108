// Searches each module, before it runs, for system calls that would go past the agent
// (common/wire/own_calls.h). Not for a signal handler.
#pragma once

#include "common/wire/own_calls.h"

// The smaller of the modules that the program starts with. It makes no system call.
struct own_calls loaded_code_search_small(void);
// The others, unless the collector is done with them first. Acts on what both searches found.
void loaded_code_search_large(struct own_calls small);

void loaded_code_watch(void); // Each module that is loaded from now on is searched.
void loaded_code_before_dlopen(void);
