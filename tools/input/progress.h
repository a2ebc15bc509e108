// A line on the terminal that counts the files of a report that takes a while.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct input_progress {
	size_t done, total; // A total of zero is unknown.
	int64_t draw_at;
};

struct input_progress input_progress_start(size_t total);

// One more file is done. After the last, hide_status() takes the line away.
void input_progress_step(struct input_progress *progress);
