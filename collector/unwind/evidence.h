// What the code says about a guess. Each answer is worked out once and kept with the binary.
#pragma once

#include "collector/unwind/site.h"
#include "collector/unwind/trace_x86_64.h"

enum link {
	LINK_FALSE = 1,
	LINK_UNLIKELY, // Only through a tail call from one file into another.
	LINK_POSSIBLE, // An indirect call, say.
	LINK_PROVEN,
};

// Whether the call that returns to `caller` could have led to `callee`'s function.
enum link evidence_link(const struct site *caller, const struct site *callee);

struct frame_shape evidence_frame_shape(const struct site *site);
bool evidence_never_returns(const struct site *site);
