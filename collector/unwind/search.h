// Searches the stack for one frame's return address.
#pragma once

#include "collector/unwind/call_check.h"
#include "collector/unwind/guide.h"

struct walk {
	const struct address_space *space;
	const struct raw_stack *stack;
	struct guide *guide;      // May be NULL.
	unsigned effort, nesting; // Spent on searching; both start at zero.
	// Set by a step that passed over a frame. Its binary is NULL if nothing is known of it.
	bool has_passed_frame;
	struct frame passed;
};

typedef enum step walk_step(struct walk *walk, const struct code_site *site,
			    struct position *position);

struct return_search {
	walk_step *walk_up; // Follows a candidate upwards. It may search in turn.
	const struct code_site *site;
	const struct position *position;
	struct rule rule;    // A RULE_FROM_FP says what else the frame holds. Others say nothing.
	uint64_t first, end; // The slots to look at.
	bool may_be_stale;   // The frame holds space through which dead frames may show.
};

// Fails if no word is convincing, or if two are that name different callers.
bool search_for_caller(struct walk *walk, const struct return_search *search,
		       struct position *caller);
