// One whole stack in a report, innermost frame first.
#pragma once

#include "common/profile/profile.h"
#include "tools/report/json.h"

// To standard output: a line for each of the first `limit` frames.
void print_stack(const struct profile *profile, uint32_t stack, size_t limit);

// As the list "frames".
void json_set_stack(json_object *object, const struct profile *profile, uint32_t stack);
