// Which function and which part of its source each instruction of optimised code came from. It is
// copied from the heap all at once, so that an address needs no further reading.
#pragma once

#include "collector/runtimes/node/code.h"

#define INLINED_MAX 32 // Functions at one address.

struct inlined_call {
	uint64_t position;   // Packed, and in the caller.
	uint64_t first_line; // The callee's frame, or zero if it could not be read.
};

struct origins {
	uint64_t first_line; // The outermost function's frame.
	uint32_t version;    // V8's.
	uint8_t *positions;
	size_t positions_size;
	VEC(struct inlined_call) calls;
};

// Fails if not even the outermost function can be read.
bool origins_read(struct origins *origins, struct functions *functions, struct v8 *v8,
		  const struct v8_code *code);
void origins_free(struct origins *origins);

bool origins_are_equal(const struct origins *one, const struct origins *other);

// Fills in the frames at an offset in the code, innermost first. Returns how many, which is zero if
// any is missing.
size_t origins_frames(const struct origins *origins, uint32_t offset,
		      uint64_t frames[static INLINED_MAX]);
