// A queue of files that other threads decode while the caller merges. They come out in the order
// that they went in, and a thread has no say: whatever it does not read whole, for any reason,
// comes out unread. So a report and its warnings are the same with any number of threads.
#pragma once

#include "common/profile/read/read.h"
#include "tools/input/files.h"

struct read_job {
	struct input_file *file; // NULL for a bucket's object, which has the next three instead.
	char *url;               // From malloc, like the bytes.
	struct bytes bytes;
	bool in_folder;

	bool is_read;
	struct read_result result; // Its profile is NULL unless `is_read`.
};

struct read_ahead;

// As many as the process has cores, up to where merging sets the pace.
size_t read_ahead_usual_threads(void);

// `threads` counts the caller. The options are copied, and their callback must be safe in any
// thread.
struct read_ahead *read_ahead_create(const struct read_options *options, size_t threads);
void read_ahead_destroy(struct read_ahead *ahead); // Drops the jobs that are left.

// Only while the queue is not full. It takes over what the job holds.
void read_ahead_add(struct read_ahead *ahead, const struct read_job *job);
bool read_ahead_is_full(const struct read_ahead *ahead);

// The oldest job, which is then the caller's. False if there is none.
bool read_ahead_take(struct read_ahead *ahead, struct read_job *ret);
