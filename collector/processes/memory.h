// Reads a running process's memory from outside, which needs the right to trace it.
#pragma once

#include "collector/processes/tasks.h"

// Returns how much it got. `size` may reach into one page that is not there.
size_t process_read_memory(const struct process *process, uint64_t address, void *bytes,
			   size_t size);

// Fails where the process itself may not write.
bool process_write_byte(const struct process *process, uint64_t address, uint8_t value);
