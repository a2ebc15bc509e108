// Sampling an attached process with an agent that is injected into it.
#pragma once

#include "collector/state.h"

// Loads and starts the agent, and waits for the outcome. The caller then adopts the process, at the
// stage INJECTION_CALLED.
// With TRIGGER_NONE the agent takes no samples, and only reports what the program calls.
int injected_start(struct collector *collector, int pid, enum trigger trigger, struct error *error);

// At the end of a profile: says how long the target was stopped, if it was.
void injected_describe(const struct collector *collector, struct output *output);

// After the loop is gone; accepts a collector that injected nothing.
void injected_finish(struct collector *collector);

// A program that the target started has run for a moment without an agent. If only another
// injection can sample it, sees to that and returns true.
bool injected_claim(struct collector *collector, struct process *process);

// After each pass. Returns when it wants the next.
int64_t injected_review(struct collector *collector);
