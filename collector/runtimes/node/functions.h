// JavaScript functions and their names. `shared` is a function's SharedFunctionInfo.
#pragma once

#include "collector/runtimes/node/scripts.h"

struct functions {
	struct binary *names;
	struct scripts scripts;
};

// The same for as long as the function lives, and never another's. Zero if it is no function.
uint64_t function_identity(struct v8 *v8, uint64_t shared);

// The function that `value` is or wraps, or zero.
uint64_t function_in(struct v8 *v8, uint64_t value);

// Zero if it has none.
uint64_t function_bytecode(struct v8 *v8, uint64_t shared);

// The bytecode that `data` is or holds, or zero.
uint64_t bytecode_in(struct v8 *v8, uint64_t data);

// Whether its script is a file or one of Node's own. A program does not keep making and dropping
// those, so one that fits a frame's closure and its code has not taken both places from another.
bool functions_is_lasting(struct functions *functions, struct v8 *v8, uint64_t shared);

// The frame of its first line, as an offset in `names`, or zero if the function cannot be read.
uint64_t functions_frame(struct functions *functions, struct v8 *v8, uint64_t shared);
