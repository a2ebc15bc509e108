// Frames that run bytecode, in the interpreter or as baseline code.
//
// A frame holds its closure and its bytecode. Closures are often young, and moved or replaced by
// the time that they are read. Bytecode seldom moves, but does not say whose it is. So a function
// is believed only if it owns the frame's bytecode.
#pragma once

#include "collector/runtimes/node/functions.h"

struct bytecode_frame {
	uint64_t bytecode, closure;
	uint64_t feedback[2]; // One of these may be the function's feedback vector.
	int32_t offset;       // In the bytecode, or NO_POSITION.
};

struct interpreted {
	struct table owners; // By bytecode.
	struct table frames; // By function and offset.
};

// A frame's offset in `functions->names`, or zero.
uint64_t interpreted_frame(struct interpreted *interpreted, struct functions *functions,
			   struct v8 *v8, const struct bytecode_frame *frame);

void interpreted_forget(struct interpreted *interpreted);
