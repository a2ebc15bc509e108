// Searches each binary once for system calls that the agent would not see
// (common/wire/own_calls.h). A process gets no signal from us until all its binaries have been
// searched.
#pragma once

#include "collector/tasks/tasks.h"

struct code_search;

struct code_search *code_search_create(void);
void code_search_destroy(struct code_search *search); // Accepts NULL.

void code_search_add(struct code_search *search, struct process *process, struct binary *binary);

// A forked child has its parent's binaries. After an exec, `parent` is the process itself.
void code_search_start_image(struct process *process, const struct process *parent);
bool code_search_is_pending(const struct process *process);

// Does a little of the work. Returns whether any is left.
bool code_search_step(struct code_search *search);

// Takes the binaries that have been searched off the process's list. Returns whether one has such a
// call. Tells its agent of one that only prefers the kernel.
bool code_search_has_found(const struct code_search *search, struct process *process);

// Searches all of a running process at once. Returns a sum of `enum code_finding`.
unsigned code_search_whole(struct code_search *search, struct binaries *binaries, int pid);
