// The careful way up a stack. Where a table gives no answer it guesses, and tests the guess.
#pragma once

#include "collector/unwind/guide.h"
#include "collector/unwind/site.h"

struct walk {
	const struct address_space *space;
	const struct raw_stack *stack;
	struct guide *guide;      // May be NULL.
	unsigned effort, nesting; // Spent on searching; both start at zero.
};

// Moves `position`, which is at `site`, to its caller.
enum step walk_up(struct walk *walk, const struct site *site, struct position *position);
