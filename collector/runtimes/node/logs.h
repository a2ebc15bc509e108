// When it writes a perf map, a newer V8 also starts a log for each isolate in the working folder,
// and adds a line for each page of heap that comes or goes: gigabytes a day. No option that Node
// takes from the environment prevents it. So the logs are deleted, the first one promptly, before
// the program can come across it, and are emptied for as long as V8 writes to them.
#pragma once

#include "collector/runtimes/generated/writer.h"

struct logs;

// `writer` must outlast the result.
struct logs *logs_create(const struct writer *writer, int pid, int inner_pid);

// Deletes the last of them. Accepts NULL.
void logs_destroy(struct logs *logs);

// Returns when it next wants to be called, or INT64_MAX if any time will do.
int64_t logs_review(struct logs *logs);
