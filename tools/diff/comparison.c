#include "tools/diff/comparison.h"

#include "common/base/clock.h"
#include "common/profile/merge.h"
#include "common/profile/origin.h"
#include "tools/suite/plan.h"

#include <math.h>
#include <string.h>

#define WALL_WEIGHT (10 * MILLISECOND)
#define KERNEL_WEIGHT (4 * MILLISECOND) // The kernel's own time is sampled more coarsely.
#define HEAP_WEIGHT (512 << 10)

struct addition {
	struct comparison *comparison;
	enum side side;
	const struct profile *profile;
	uint64_t run;
	double weight;
	bool is_timed;
	uint32_t *first_names; // For each location, where its names start in `names`, plus one.
	VEC(uint32_t) names;
};

void comparison_init(struct comparison *comparison, const char *type)
{
	*comparison = (struct comparison){ .names = profile_create(),
					   .type = type ? xstrdup(type) : NULL };
}

static void test_free(struct test_cost *test)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_each(function, &test->functions)
			vec_free(&function->totals[side]);
		vec_free(&test->totals[side]);
		table_free(&test->runs[side]);
	}
	vec_free(&test->functions);
	table_free(&test->functions_by_name);
}

void comparison_free(struct comparison *comparison)
{
	vec_each(test, &comparison->tests)
		test_free(test);
	vec_free(&comparison->tests);
	table_free(&comparison->tests_by_name);
	profile_destroy(comparison->names);
	free(comparison->type);
}

static struct test_cost *find_test(struct comparison *comparison, uint32_t name)
{
	if (!table_get(&comparison->tests_by_name, name)) {
		vec_push(&comparison->tests, (struct test_cost){ .name = name });
		table_put(&comparison->tests_by_name, name, comparison->tests.count);
	}
	return &comparison->tests.items[table_get(&comparison->tests_by_name, name) - 1];
}

static struct function_cost *find_function(struct test_cost *test, uint32_t name)
{
	if (!table_get(&test->functions_by_name, name)) {
		vec_push(&test->functions, (struct function_cost){ .name = name });
		table_put(&test->functions_by_name, name, test->functions.count);
	}
	return &test->functions.items[table_get(&test->functions_by_name, name) - 1];
}

static void add_to_run(run_costs *costs, size_t run, double value)
{
	while (costs->count <= run)
		vec_push(costs, 0);
	costs->items[run] += value;
}

static size_t find_run(const struct addition *addition, struct test_cost *test)
{
	struct table *runs = &test->runs[addition->side];

	if (!table_get(runs, addition->run))
		table_put(runs, addition->run, runs->count + 1);
	test->weight = fmax(test->weight, addition->weight);
	test->is_timed = addition->is_timed;
	return table_get(runs, addition->run) - 1;
}

static uint32_t test_name(const struct addition *addition, uint32_t label_set)
{
	const struct profile *profile = addition->profile;
	const struct profile_label *label = profile_find_label(profile, label_set, "test");
	struct name_buffer buffer;

	return label ? profile_string(addition->comparison->names,
				      profile_label_value(profile, label, &buffer))
		     : 0;
}

// Code without a symbol is named for its offset, which any rebuild changes. So it counts as one
// function for each binary.
static uint32_t function_name(struct profile *names, const char *name)
{
	const char *offset = strstr(name, "+0x");

	if (!offset || offset[3 + strspn(offset + 3, "0123456789abcdef")])
		return profile_string(names, name);
	char *unnamed = xasprintf("%.*s (unnamed code)", (int)(offset - name), name);
	uint32_t string = profile_string(names, unnamed);

	free(unnamed);
	return string;
}

static const uint32_t *location_names(struct addition *addition, uint32_t index)
{
	const struct profile_location *location = &addition->profile->locations.items[index];
	struct name_buffer buffer;

	if (!addition->first_names[index]) {
		addition->first_names[index] = addition->names.count + 1;
		for (uint32_t frame = 0; frame < profile_frame_count(location); frame++)
			vec_push(&addition->names,
				 function_name(addition->comparison->names,
					       profile_frame_name(addition->profile, location,
								  frame, &buffer)));
	}
	return addition->names.items + addition->first_names[index] - 1;
}

static void add_sample(struct addition *addition, const struct profile_sample *sample, double value)
{
	const struct profile *profile = addition->profile;
	struct test_cost *test =
		find_test(addition->comparison, test_name(addition, sample->labels));
	uint64_t serial = ++addition->comparison->samples;
	size_t run = find_run(addition, test);
	uint32_t leaf = profile->stacks.items[sample->stack].location;
	enum frame_kind kind = profile->locations.items[leaf].kind;
	bool is_coarse = addition->is_timed && (kind == FRAME_KERNEL || kind == FRAME_SYNTHETIC);
	double weighted = value * fmax(addition->weight, is_coarse ? KERNEL_WEIGHT : 0),
	       self = value;

	test->weighted += weighted;
	add_to_run(&test->totals[addition->side], run, value);
	for (uint32_t stack = sample->stack; stack; stack = profile->stacks.items[stack].caller) {
		uint32_t location = profile->stacks.items[stack].location;
		const uint32_t *names = location_names(addition, location);

		for (uint32_t i = 0; i < profile_frame_count(&profile->locations.items[location]);
		     i++) {
			struct function_cost *function = find_function(test, names[i]);

			if (function->counted_in != serial) {
				add_to_run(&function->totals[addition->side], run, value);
				function->weighted += weighted;
			}
			function->counted_in = serial;
			function->self[addition->side] += self;
			self = 0;
		}
	}
}

// What one sample stands for, which sets the size of the sampling noise.
static double profile_weight(const struct profile *profile, const struct profile_type *type)
{
	const char *trigger = profile_find_pair(profile, &profile->facts, "trigger");
	double taken = (double)(profile->figures.agent_samples + profile->figures.kernel_samples);
	const char *interval = profile_find_pair(profile, &profile->facts, "alloc interval");
	uint64_t divisor = 0;

	if (taken && !strcmp(profile_text(profile, type->name), "wall"))
		return fmax(WALL_WEIGHT, (double)profile->period);
	// A timer fires only at the kernel's tick, whatever the period.
	if (taken && type->unit == profile->period_unit && trigger && strstr(trigger, "timer"))
		return fmax((double)type->magnitude / taken, (double)profile->period);
	if (type->unit == profile->period_unit && profile->period > 0)
		return (double)profile->period;
	if (!strcmp(profile_text(profile, type->unit), "bytes"))
		return interval ? fmax(1, (double)strtoull(interval, NULL, 10)) : HEAP_WEIGHT;
	// A sample of a small block stands for thousands.
	if (profile->figures.heap_samples &&
	    !strcmp(profile_text(profile, type->name), "alloc_objects"))
		return fmax(1, (double)type->magnitude / (double)profile->figures.heap_samples);
	vec_each(value, &type->values) {
		for (uint64_t other = llabs(*value), rest; other; divisor = other, other = rest)
			rest = divisor % other;
	}
	return divisor ? (double)divisor : 1;
}

// Or NULL.
static const struct profile_type *compared_type(const struct comparison *comparison,
						const struct profile *profile)
{
	for (uint32_t i = 0; i < profile->type_count; i++)
		if (!strcasecmp(profile_text(profile, profile->types[i].name), comparison->type))
			return &profile->types[i];
	return NULL;
}

static void add_costs(struct comparison *comparison, enum side side, const struct profile *profile,
		      const struct filter *filter)
{
	const char *run = profile_find_pair(profile, &profile->facts, "run");
	const struct profile_type *type = compared_type(comparison, profile);
	struct addition addition = {
		.comparison = comparison,
		.side = side,
		.profile = profile,
		// A merged profile lists several runs, which can no longer be told apart.
		.run = run ? strtoull(run, NULL, 10) % RUNS_MAX : 0,
		.weight = profile_weight(profile, type),
		.is_timed = !strcmp(profile_text(profile, type->unit), "nanoseconds"),
		.first_names = xcalloc(profile->locations.count, sizeof(uint32_t)),
	};
	bool *chosen = filter_samples(filter, profile);

	for (size_t i = 0; i < type->values.count; i++) {
		if (chosen[i] && type->values.items[i] > 0)
			add_sample(&addition, &profile->samples.items[i],
				   (double)type->values.items[i]);
		else if (filter_labels(filter, profile, profile->samples.items[i].labels, true))
			// The test ran, even if nothing of it is selected.
			find_run(&addition,
				 find_test(comparison,
					   test_name(&addition, profile->samples.items[i].labels)));
	}
	free(chosen);
	free(addition.first_names);
	vec_free(&addition.names);
}

static void keep_if_latest(struct comparison *comparison, const struct profile *profile)
{
	uint64_t hash = profile_heap_hash(profile);
	struct profile *kept = table_get_pointer(&comparison->heaps, hash);
	struct error ignored; // Merging into an empty profile cannot fail.

	if (kept && kept->end > profile->end)
		return;
	profile_destroy(kept);
	table_put_pointer(&comparison->heaps, hash, kept = profile_create());
	profile_merge(kept, profile, &(struct merge_options){ 0 }, &ignored);
}

void comparison_add(struct comparison *comparison, enum side side, const struct profile *profile,
		    const struct filter *filter)
{
	if (!comparison->type && profile->type_count)
		comparison->type = xstrdup(profile_text(profile, profile->types[0].name));
	const struct profile_type *type = compared_type(comparison, profile);

	if (!type)
		return;
	if (profile_level_types(profile) >> (type - profile->types) & 1 &&
	    !profile_find_pair(profile, &profile->facts, "run"))
		keep_if_latest(comparison, profile);
	else
		add_costs(comparison, side, profile, filter);
}

void comparison_end_side(struct comparison *comparison, enum side side, const struct filter *filter)
{
	table_each(slot, &comparison->heaps) {
		add_costs(comparison, side, slot->pointer, filter);
		profile_destroy(slot->pointer);
	}
	table_free(&comparison->heaps);
}

static void swap_costs(run_costs *a, run_costs *b)
{
	run_costs kept = *a;

	*a = *b;
	*b = kept;
}

void comparison_finish(struct comparison *comparison)
{
	struct test_cost *tests = comparison->tests.items;

	if (comparison->tests.count != 2 || test_runs(&tests[0], AFTER) ||
	    test_runs(&tests[1], BEFORE))
		return;
	vec_each(later, &tests[1].functions) {
		struct function_cost *function = find_function(&tests[0], later->name);

		swap_costs(&function->totals[AFTER], &later->totals[AFTER]);
		function->self[AFTER] = later->self[AFTER];
		function->weighted += later->weighted;
	}
	swap_costs(&tests[0].totals[AFTER], &tests[1].totals[AFTER]);
	tests[0].runs[AFTER] = tests[1].runs[AFTER];
	tests[1].runs[AFTER] = (struct table){ 0 };
	tests[0].weighted += tests[1].weighted;
	tests[0].name = tests[1].name;
	tests[0].weight = fmax(tests[0].weight, tests[1].weight);
	test_free(&tests[--comparison->tests.count]);
}

bool test_is_runner(const struct comparison *comparison, const struct test_cost *test)
{
	return !strcmp(profile_text(comparison->names, test->name), RUNNER_NAME);
}

double cost_in_run(const struct test_cost *test, const struct function_cost *function,
		   enum side side, size_t run)
{
	const run_costs *costs = function ? &function->totals[side] : &test->totals[side];

	return run < costs->count ? costs->items[run] : 0;
}

double mean_cost(const struct test_cost *test, const struct function_cost *function, enum side side)
{
	double sum = 0;

	for (size_t run = 0; run < test_runs(test, side); run++)
		sum += cost_in_run(test, function, side, run);
	return sum ? sum / (double)test_runs(test, side) : 0;
}

double sample_weight(const struct test_cost *test, const struct function_cost *function)
{
	double cost = 0;

	for (enum side side = 0; side < SIDE_COUNT; side++)
		cost += mean_cost(test, function, side) * (double)test_runs(test, side);
	return cost ? (function ? function->weighted : test->weighted) / cost : test->weight;
}

// Returns by how much that changes the sum of both sides.
static double scale_costs(run_costs *sides, enum side side, double factor)
{
	double scaled = 0, other = 0;

	vec_each(cost, &sides[!side])
		other += *cost;
	vec_each(cost, &sides[side]) {
		scaled += *cost;
		*cost *= factor;
	}
	return scaled ? (other + scaled * factor) / (other + scaled) : 1;
}

void comparison_scale(struct comparison *comparison, enum side side, double factor)
{
	vec_each(test, &comparison->tests) {
		test->weighted *= scale_costs(test->totals, side, factor);
		vec_each(function, &test->functions) {
			function->weighted *= scale_costs(function->totals, side, factor);
			function->self[side] *= factor;
		}
	}
}
