// A name for a stack that is the same in every process, run and host. docs/format.md defines it.
#pragma once

#include "common/profile/profile.h"

// Big-endian, as it is printed.
struct stack_id {
	uint8_t bytes[16];
};

// The id of each of the profile's stacks. From malloc.
struct stack_id *stack_ids(const struct profile *profile);

// 32 hex digits.
const char *stack_id_text(const struct stack_id *id, struct name_buffer *buffer);
