// What V8 keeps in a frame on the stack, below its frame record.
#pragma once

#include "collector/runtimes/node/interpreted.h"
#include "collector/unwind/position.h"

// Fills in all but the offset. Returns whether the frame is a JavaScript function's.
bool frames_read(const struct raw_stack *stack, const struct position *position,
		 struct bytecode_frame *frame);

// Fills in the offset too. Fails for a frame that is not the interpreter's.
bool frames_read_interpreted(const struct v8 *v8, const struct raw_stack *stack,
			     const struct position *position, struct bytecode_frame *frame);

bool frames_is_webassembly(const struct v8 *v8, const struct raw_stack *stack,
			   const struct position *position);

// What a compiled regular expression's frame was called for, or any value.
uint64_t frames_regexp(const struct raw_stack *stack, const struct position *position);

// The closure of a function that has been interrupted before it made its frame, or any value.
uint64_t frames_entered_closure(const struct raw_stack *stack);
