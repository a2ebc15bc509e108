// Starts a command in two steps, so that perf can be watching it before its exec.
#pragma once

#include "common/base/error.h"

#include <signal.h>
#include <stdbool.h>

// All zeros but the first two starts a command as we were started.
struct launch {
	char *const *arguments;   // Ends with NULL. The first is looked up in our own PATH.
	const sigset_t *mask;     // Of blocked signals.
	char *const *environment; // "KEY=VALUE" to set or "KEY" to unset, ending with NULL.
	const char *folder;       // To start in.
	int streams[3];     // Borrowed: its standard input, output and error. Zero is our own.
	bool has_own_group; // It leads a new process group.
};

// For `streams`, so never descriptor 0. A new file is private. Fails as open() does.
int command_open_stream(const char *path, int flags);

// Whether there is such a program to launch. Whether the kernel takes it shows only at the launch.
int collector_check_command(const char *command, struct error *error);

// Attaching takes a descriptor for each thread on each CPU. Commands get the limit as it was.
void command_raise_descriptor_limit(void);

// Called with the child's id while it waits. A failure ends the child.
typedef int child_watcher(void *context, int pid, struct error *error);

struct child_watchers {
	child_watcher *before_exec;
	child_watcher *after_exec; // May be NULL. Before the program's first instruction.
	void *context;
};

// Returns the id, or a negative errno. If it is the command that cannot start, `*exec_failed` is
// set.
int command_start(const struct launch *launch, char *const *environment,
		  struct child_watchers watchers, bool *exec_failed, struct error *error);
