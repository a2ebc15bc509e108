// Of a blocked thread, the kernel tells only sp and pc. If its innermost function has left its
// return address in the link register, the caller has to be worked out from the frames above.
#pragma once

#include "collector/unwind/search.h"

struct lost_caller {
	struct position position;
	struct code_site call;
	bool has_more;      // Other calls in the function fit just as well.
	struct frame start; // Of the function. It claims no line, and nothing that was inlined.
};

// `position` has the caller's stack pointer.
bool lost_link_recover(struct walk *walk, walk_step *walk_up, const struct code_site *callee,
		       const struct position *position, struct lost_caller *found);

// The function that was called, if `slot` holds the return address of a direct call.
bool lost_link_target(const struct walk *walk, const struct code_site *callee, uint64_t slot,
		      struct code_site *entry);
