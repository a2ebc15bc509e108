// Finds the stacks whose live bytes keep growing. docs/heap.md gives the rule.
#pragma once

#include "common/profile/profile.h"

#define GROWTH_WINDOWS 10

// One stack in one process.
struct growth {
	uint32_t stack;
	uint32_t labels; // Of one of its samples.
	int64_t process;
	int64_t live;                 // At the end.
	double means[GROWTH_WINDOWS]; // Live bytes in each equal part of the process's time.
	double per_second;
};

typedef VEC(struct growth) growth_list;

// `type` is inuse_space. The fastest come first.
growth_list growth_find(const struct profile *profile, uint32_t type);
