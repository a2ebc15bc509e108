// Two sets of profiles side by side: the cost of each test, and of each function in each test, in
// every run. Tests and functions are matched by name, so binaries may have been rebuilt.
#pragma once

#include "common/profile/filter.h"

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT,
};

#define RUNS_MAX 1000

// A cost in each run. It may be shorter than the test has runs; the rest are zeros.
typedef VEC(double) run_costs;

struct function_cost {
	uint32_t name; // In the comparison's `names`.
	run_costs totals[SIDE_COUNT];
	double self[SIDE_COUNT]; // Summed over the runs.
	double weighted;         // Each sample's cost times the weight of its kind, summed.
	uint64_t counted_in;     // The last sample that had it, so that recursion counts once.
};

enum change {
	CHANGE_NONE, // None that stands out from the noise.
	CHANGE_SLOWER,
	CHANGE_FASTER,
	CHANGE_ADDED,
	CHANGE_REMOVED,
};

struct test_cost {
	uint32_t name; // Zero for the samples that have no `test` label.
	run_costs totals[SIDE_COUNT];
	struct table runs[SIDE_COUNT]; // From a run's number to its place in `totals`, plus one.
	double weight;                 // Of one sample.
	double weighted;
	bool is_timed; // Its cost is time.
	VEC(struct function_cost) functions;
	struct table functions_by_name;

	// Set by judge().
	enum change change;
	const struct function_cost *cause; // Of a change; may be NULL.
	double growth;                     // Of the test by that change, as a fraction.
};

struct comparison {
	struct profile *names; // Only its strings are used.
	char *type;            // NULL until the first profile is added, unless the user chose one.
	VEC(struct test_cost) tests;
	struct table tests_by_name;
	uint64_t samples;
	struct table heaps; // The latest profile for each profile_heap_hash(), until the side ends.
};

void comparison_init(struct comparison *comparison, const char *type);
void comparison_free(struct comparison *comparison);

// Profiles that differ in the fact "run" are repeats. All others of one side are added up,
// except that a live heap replaces an earlier one of the same service, host, container and test.
void comparison_add(struct comparison *comparison, enum side side, const struct profile *profile,
		    const struct filter *filter);

// Needed after a side's last profile.
void comparison_end_side(struct comparison *comparison, enum side side,
			 const struct filter *filter);

// After both sides. If each side has just one test, they are compared whatever their names.
void comparison_finish(struct comparison *comparison);

// Multiplies all of one side's costs. The weight of a sample, and so the noise, stays as it was.
void comparison_scale(struct comparison *comparison, enum side side, double factor);

static inline size_t test_runs(const struct test_cost *test, enum side side)
{
	return test->runs[side].count;
}

static inline bool test_is_on_both_sides(const struct test_cost *test)
{
	return test_runs(test, BEFORE) && test_runs(test, AFTER);
}

// Whether it is the rest of a runner's work, and no test.
bool test_is_runner(const struct comparison *comparison, const struct test_cost *test);

// What one of the function's samples stands for, on average; or one of the test's, given NULL.
double sample_weight(const struct test_cost *test, const struct function_cost *function);

// The mean over the test's runs. `function` may be NULL for the whole test.
double mean_cost(const struct test_cost *test, const struct function_cost *function,
		 enum side side);
double cost_in_run(const struct test_cost *test, const struct function_cost *function,
		   enum side side, size_t run);
