// From the INPUT operands to the files they stand for.
#pragma once

#include "common/profile/store.h"
#include "tools/cli/options.h"

struct input_file {
	char *path;     // "-" is standard input.
	bool in_folder; // Nobody asked for it by name, so a damaged one need not stop the report.
	struct bytes kept; // What a pipe gave, since it gives it only once.
};

typedef VEC(struct input_file) input_files;

// A folder gives the profiles in it and under it, by their extensions and in the order of their
// names. Hidden ones are passed over. The caller frees `files`, also after a failure.
int input_files_find(input_files *files, struct cli_operands operands, struct error *error);
void input_files_free(input_files *files);

// Hand the bytes back with input_file_release(). The error does not name the file.
int input_file_load(struct input_file *file, struct bytes *ret, struct error *error);
void input_file_release(const struct input_file *file, struct bytes bytes);
