// When it writes a perf map, a newer V8 also starts a log for each isolate in the working folder.
// No option that Node takes from the environment prevents it, so the logs are deleted: the first
// one promptly, before the program can come across it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct logs {
	int pid, inner_pid;
	int first_folder; // The process may have moved on.
	int64_t started, due;
	bool has_found;
};

struct logs logs_open(int pid, int inner_pid, int64_t now);

// Returns when it next wants to be called, or INT64_MAX if any time will do.
int64_t logs_review(struct logs *logs, int64_t now);

// Deletes the last of them.
void logs_close(struct logs *logs);
