// The source file that a profile names, if it is on this machine.
#pragma once

#include "common/base/text.h"
#include "tools/cli/options.h"

#include <stdio.h>

struct source {
	char *text;
	VEC(struct text_span) lines; // Line 1 is first.
	int64_t modified;            // Unix nanoseconds.
};

// Tries ever shorter tails of `path` under each folder, then the path itself. Takes only a regular
// file of modest size, since the path may be anything. False, and no lines, when there is none.
bool source_open(struct source *source, const char *path, const cli_list *folders);
void source_close(struct source *source);

// Prints a line safely in at most `width` columns. One that the file does not have prints nothing.
void source_print_line(FILE *out, const struct source *source, uint32_t line, size_t width);
