// Finds the stacks whose live bytes keep growing. docs/heap.md gives the rule.
#pragma once

#include "tools/report/lives.h"

#define GROWTH_WINDOWS 10

// One stack in one process.
struct growth {
	uint32_t stack;
	uint32_t labels; // Of its sample with the most live bytes.
	uint32_t life;
	int64_t live;                 // At the end, before any teardown.
	int64_t final;                // After it.
	double means[GROWTH_WINDOWS]; // Live bytes in each equal part of the process's time.
	double per_second;
};

typedef VEC(struct growth) growth_list;

// Stacks and labels are those of `lives->profile`. The fastest come first.
growth_list growth_find(const struct lives *lives);
