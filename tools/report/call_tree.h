// A tree of calls between the keys of `struct frames`. Stacks can be very deep, so nothing here
// recurses, and call_tree_next() lets others walk it without recursing.
#pragma once

#include "tools/report/frames.h"

// Node 0 is the root, which stands for the whole profile. As a link, 0 means "none".
struct call_node {
	uint32_t key;
	uint32_t parent, child, sibling;
	int64_t self, total;
};

struct call_tree {
	VEC(struct call_node) nodes;
};

// Outermost frames at the top, and their callees under them.
void call_tree_build(struct call_tree *tree, const struct frames *frames, uint32_t type);

// The same. Returns the node of each stack, or 0 for one that adds up to nothing. From malloc.
uint32_t *call_tree_build_with_nodes(struct call_tree *tree, const struct frames *frames,
				     uint32_t type);

// Innermost frames at the top, and their callers under them. Branches whose samples add up to less
// than `least` are left out, since the whole of such a tree can be far larger than the profile.
// Returns whether there were any.
bool call_tree_build_inverted(struct call_tree *tree, const struct frames *frames, uint32_t type,
			      int64_t least, size_t max_depth);

void call_tree_free(struct call_tree *tree);

enum call_order {
	BY_NAME,
	BY_TOTAL, // Largest first.
};

// Orders the children of every node.
void call_tree_sort(struct call_tree *tree, const struct frames *frames, enum call_order order);

// The node after `at` in a walk that starts at 0 and visits a parent before its children, or 0 at
// the end. Passes over the children of `at` unless `descend`. Keeps `*depth`, which is 0 at the
// root.
uint32_t call_tree_next(const struct call_tree *tree, uint32_t at, bool descend, size_t *depth);
