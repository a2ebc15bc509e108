// Adds one profile to another. Only what the chosen samples need is copied, so merging into an
// empty profile is also how a selection is made.
#pragma once

#include "common/base/error.h"
#include "common/profile/filter.h"

// All zeros takes everything.
struct merge_options {
	const struct filter *filter;
	const struct profile_type *only_type; // One of those of `from`.
	bool drop_labels; // Then `into` grows with distinct stacks alone, however many threads
			  // come.
};

// Sample types are matched by name and unit. Facts and metadata whose values differ become lists.
// Levels are never added up: they are those of the profile that ends last. After a
// failure `into` is as it was.
int profile_merge(struct profile *into, const struct profile *from,
		  const struct merge_options *options, struct error *error);
