// The names of regular expressions. Compiled code does not say which one it is, but it is called
// with it, and that is believed if it holds the code.
#pragma once

#include "collector/runtimes/node/code.h"

// A frame's offset in `names`, or zero if the pattern is not to be shown. `argument` is from
// frames_regexp(). Fails if that does not lead to the code.
bool regexp_frame(struct binary *names, struct v8 *v8, const struct v8_code *code,
		  uint64_t argument, uint64_t *frame);
