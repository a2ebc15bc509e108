// What opens a report: the sample type, its total, and anything that makes the numbers less true.
#pragma once

#include "tools/input/input.h"
#include "tools/report/json.h"

// False when there are no samples to show, which it then has said.
bool print_heading(const struct input *input);

// A new object with "type", "unit" and "total".
json_object *json_heading(const struct input *input);

// A dim line after a report.
void print_footnote(const char *format, ...) __attribute__((format(printf, 1, 2)));

// The footnote for a report that shows only some of its rows.
void print_remainder(size_t shown, size_t count);

#define LIMIT_NOT_GIVEN UINT64_MAX

// How many of `count` rows --limit asks for. Without it a person gets `usual`, and JSON gets all.
size_t rows_to_show(uint64_t limit, bool is_json, size_t usual, size_t count);
