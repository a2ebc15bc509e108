// The language runtimes that the agent treats specially. No other part of the agent names them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct known_runtime {
	const void *mark; // A symbol that only this runtime defines, or NULL in any other process.
	char library[32]; // Ours for it, which lies beside the agent.
	const char *ready_at; // The library is loaded once the runtime loads a file with this in
			      // its path.
	// Its stacks can be read only in the handler, and a perf event must not signal from the
	// kernel, where it would cut a wait short. So a timer shows which system calls take time.
	bool times_calls;
	bool is_for_heap; // Its library is needed for nothing else.
};

const struct known_runtime *runtime_of_process(void); // Or NULL.
bool runtime_needs_samples(void);                     // Its frames are best read in the handler.
// Whether the code that this module generates is known to have no system call instruction.
bool runtime_is_known_generator(const char *path, uintptr_t start, uintptr_t end);

static inline bool runtime_times_calls(void)
{
	return runtime_of_process() && runtime_of_process()->times_calls;
}
