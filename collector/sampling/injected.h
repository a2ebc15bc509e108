// Injects the agent into an attached process, and into the programs that it starts where nothing
// else can sample them.
#pragma once

#include "collector/sampling/code_search.h"
#include "collector/sampling/thread_events.h"

struct injected;

struct injected *injected_create(const struct collector_options *options, struct agents *agents,
				 struct code_search *code_search, struct binaries *binaries);
void injected_destroy(struct injected *injected); // Waits for an injection. Accepts NULL.

// Loads `library` unless it is NULL, starts the agent, and waits for the outcome. The caller then
// adopts the process, and calls injected_expect_agent().
int injected_start(struct injected *injected, int pid, const char *library, struct error *error);

// The same for a process that is being recorded, without waiting. A failure is noted in its
// profile, after `consequence`, which is a constant. Only one injection runs at a time.
bool injected_is_busy(const struct injected *injected); // Accepts NULL.
void injected_begin(struct injected *injected, struct process *process, const char *library,
		    const char *consequence);

// While an injected agent is expected, its hello is no sign of an exec.
void injected_expect_agent(struct process *process, bool is_expected);
bool injected_is_expected(const struct process *process);

// For a program that has run for a moment without an agent. `used` is its CPU time.
void injected_request(struct injected *injected, struct process *process, int64_t used);

// After each pass. Returns when it wants the next.
int64_t injected_step(struct injected *injected, struct tasks *tasks);

// At the end of a profile: says how long the target was stopped.
void injected_describe(const struct injected *injected, struct output *output);
