// When the inputs were recorded, found out with as little reading as can be.
#pragma once

#include "common/profile/read/read.h"
#include "tools/input/files.h"

// From the earliest start to the latest end. A name gives its start only to the millisecond. Only a
// bucket can make it fail.
int input_files_span(input_files *files, bool needs_exact_start, struct time_range *ret,
		     struct error *error);
