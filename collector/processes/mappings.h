// Keeps a process's address space up to date: from perf's reports, from the agent's, or from /proc.
#pragma once

#include "collector/state.h"

void mappings_add(struct collector *collector, struct process *process,
		  const struct mapping *mapping);

// `maps` is the text of /proc/PID/maps, and untrusted.
void mappings_replace(struct collector *collector, struct process *process, struct text maps);

// For when an address is in no mapping. Returns whether any has been added.
bool mappings_look_again(struct collector *collector, struct process *process);
