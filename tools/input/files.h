// From the INPUT operands to the files they stand for.
#pragma once

#include "common/profile/period_name.h"
#include "common/profile/store.h"
#include "tools/cli/options.h"

struct input_file {
	char *path;     // "-" is standard input.
	bool is_bucket; // It is s3://BUCKET/PREFIX, which stands for many.
	bool in_folder; // Nobody asked for it by name, so a damaged one need not stop the report.
	bool is_period; // Rotation named it, so `period` is known without opening it.
	struct period period;
	int64_t changed_at; // Unix nanoseconds.
	uint64_t size;      // When it was found. Zero for a pipe.
	struct bytes kept;  // What a pipe gave, since it gives it only once.
	bool is_mapped;     // The bytes that were last loaded.
};

typedef VEC(struct input_file) input_files;

// A folder gives the profiles in it and under it, by their extensions and in the order of their
// names. Hidden ones are passed over. Open periods come last, so that of several copies of a
// period the fullest is first. The caller frees `files`, also after a failure.
int input_files_find(input_files *files, struct cli_operands operands, struct error *error);
void input_files_free(input_files *files);

// Whether an operand could be an INPUT.
bool input_exists(const char *word);

// Hand the bytes back with input_file_release(). The error does not name the file. An open
// period that has been finished since it was found is followed to its new name.
int input_file_load(struct input_file *file, struct bytes *ret, struct error *error);
void input_file_release(const struct input_file *file, struct bytes bytes);

// The same for each copy of a period, in a folder or a bucket, open or finished. Zero if the file
// is no period.
uint64_t input_period_hash(const char *path, const struct profile *profile);
