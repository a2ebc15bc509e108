#include "tools/diff/tally.h"

#include "tools/diff/weights.h"

#include <math.h>
#include <string.h>

struct tally_addition {
	struct tally *tally;
	const struct profile *profile;
	struct weights weights;
	uint64_t run;
	uint32_t own_name, own_stem; // Of the test that a suite made this profile for.
	enum status status;
	uint32_t *stacks; // For each of the profile's, the one in `names`; zero until it is needed.
	uint32_t *first_refs; // For each location, where it starts in `references`, plus one.
	VEC(uint32_t) refs;
	VEC(uint32_t) path;
	struct table refs_by_function; // One more than the reference, by function and mapping.
	// What find_test() gave last. Samples with the same labels mostly stand side by side.
	struct {
		uint32_t labels, place;
		struct test_tally *test;
	} last;
};

static void drop_runs(struct test_tally *test)
{
	table_free(&test->runs);
	vec_free(&test->totals);
	vec_free(&test->stacks);
	table_free(&test->stacks_by_key);
	*test = (struct test_tally){ .name = test->name, .stem = test->stem };
}

void tally_free(struct tally *tally)
{
	vec_each(test, &tally->tests)
		drop_runs(test);
	free(tally->command);
	vec_free(&tally->tests);
	vec_free(&tally->minor_runs);
	table_free(&tally->tests_by_name);
	outcomes_free(&tally->outcomes);
}

uint32_t tally_test_name(const struct tally *tally, const struct profile *profile,
			 uint32_t label_set)
{
	const struct profile_label *label = profile_find_label(profile, label_set, "test");
	struct name_buffer buffer;

	return label ? profile_string(tally->names, profile_label_value(profile, label, &buffer))
		     : 0;
}

double tally_mean_cost(const struct test_tally *test)
{
	double sum = 0;

	vec_each(total, &test->totals)
		sum += total->cost;
	return sum / (double)test->runs.count;
}

uint32_t tally_unnumbered(struct profile *names, uint32_t string)
{
	const char *name = profile_text(names, string), *mark = strrchr(name, '#');

	if (!mark || mark == name || mark[-1] != ' ' || !mark[1] ||
	    mark[1 + strspn(mark + 1, "0123456789")])
		return string;
	return profile_sized_string(names, name, (size_t)(mark - 1 - name));
}

static bool is_counted(const struct tally *tally, const char *test, enum status status)
{
	return status == STATUS_PASSED || status == STATUS_UNKNOWN ||
	       !outcomes_has_passed(&tally->outcomes, test);
}

struct test_run {
	uint32_t name, stem; // The second may be zero.
	uint64_t number;
	enum status status;
};

// A merged profile lists several runs, which can no longer be told apart.
static uint64_t run_number(const struct tally *tally, uint64_t number)
{
	return tally->outcomes.turn ?: number % RUNS_MAX;
}

static struct test_tally *note_numbered_run(struct tally *tally, struct test_run run,
					    uint32_t *place)
{
	if (!table_get(&tally->tests_by_name, run.name)) {
		vec_push(&tally->tests,
			 (struct test_tally){
				 .name = run.name,
				 .stem = run.stem ?: tally_unnumbered(tally->names, run.name) });
		table_put(&tally->tests_by_name, run.name, tally->tests.count);
	}
	struct test_tally *test =
		&tally->tests.items[table_get(&tally->tests_by_name, run.name) - 1];

	if (tally->outcomes.turn && run.status == STATUS_PASSED && test->status != STATUS_PASSED)
		drop_runs(test); // They were counted for want of any that passed.
	if (!table_get(&test->runs, run.number)) {
		vec_push(&test->totals, (struct run_total){ 0 });
		table_put(&test->runs, run.number, test->totals.count);
	}
	*place = (uint32_t)table_get(&test->runs, run.number) - 1;
	test->status = run.status > test->status ? run.status : test->status;
	return test;
}

// Notes that the test has run. `place` gets that of the run.
static struct test_tally *note_run(struct tally *tally, struct test_run run, uint32_t *place)
{
	run.number = run_number(tally, run.number);
	return note_numbered_run(tally, run, place);
}

static struct test_run run_of_outcome(struct tally *tally, const struct outcome *outcome)
{
	return (struct test_run){ profile_string(tally->names, outcome->name),
				  profile_string(tally->names, outcome->stem ?: ""), outcome->run,
				  outcome->status };
}

// The same for the test of these labels, or NULL if that run is left out.
static struct test_tally *find_test(const struct tally_addition *addition, uint32_t label_set,
				    uint32_t *place)
{
	struct tally *tally = addition->tally;
	uint32_t name = tally_test_name(tally, addition->profile, label_set);
	const struct outcome *outcome =
		outcomes_find(&tally->outcomes, profile_text(tally->names, name), addition->run);
	struct test_run run = { name, 0, addition->run, addition->status };
	bool is_own = name == addition->own_name;

	if (outcome && (is_own || outcome->has_clocks)) {
		run = run_of_outcome(tally, outcome);
		if (!is_counted(tally, outcome->name, outcome->status))
			return NULL;
	} else if (!is_counted(tally, profile_text(tally->names, addition->own_name), run.status)) {
		return NULL;
	} else if (!is_own) {
		// Of tests that share a process, any may be the one that failed.
		run.status = run.status ? STATUS_UNKNOWN : STATUS_PASSED;
		tally->has_own_labels = true;
	}
	run.stem = run.stem ?: is_own ? addition->own_stem : 0;
	struct test_tally *test = note_run(tally, run, place);

	test->weight = fmax(test->weight, addition->weights.usual);
	test->is_timed = addition->weights.is_timed;
	return test;
}

static struct test_tally *test_of(struct tally_addition *addition, uint32_t label_set,
				  uint32_t *place)
{
	if (!addition->last.test || addition->last.labels != label_set)
		addition->last.test = find_test(addition, label_set, &addition->last.place);
	addition->last.labels = label_set;
	*place = addition->last.place;
	return addition->last.test;
}

// A function with no name is told apart by its address.
static uint32_t find_ref(struct tally_addition *addition, const struct profile_location *location,
			 uint32_t frame)
{
	const struct profile *profile = addition->profile;
	uint64_t function = profile_frame_line(profile, location, frame)->function;
	uint64_t key = (function << 2 | frame_is_managed(location->kind) << 1 | !location->address)
			       << 32 |
		       location->mapping;
	uint64_t number = table_get(&addition->refs_by_function, key);

	if (number)
		return (uint32_t)(number - 1);
	uint32_t ref = function_set_add(addition->tally->functions, profile, location, frame,
					addition->tally->side);

	if (profile->functions.items[function].name)
		table_put(&addition->refs_by_function, key, (uint64_t)ref + 1);
	return ref;
}

// The stack `caller` with the location's frames at its leaf end.
static uint32_t extend_stack(struct tally_addition *addition, uint32_t caller, uint32_t index)
{
	const struct profile_location *location = &addition->profile->locations.items[index];
	const struct tally *tally = addition->tally;
	uint32_t count = profile_frame_count(location);

	if (!addition->first_refs[index]) {
		addition->first_refs[index] = addition->refs.count + 1;
		for (uint32_t frame = count; frame--;)
			vec_push(&addition->refs, find_ref(addition, location, frame));
	}
	for (uint32_t i = 0; i < count; i++)
		caller = profile_stack(tally->names, caller,
				       addition->refs.items[addition->first_refs[index] - 1 + i]);
	return caller;
}

static uint32_t find_stack(struct tally_addition *addition, uint32_t stack)
{
	const struct profile_stack *stacks = addition->profile->stacks.items;

	for (uint32_t at = stack; at && !addition->stacks[at]; at = stacks[at].caller)
		vec_push(&addition->path, at);
	while (addition->path.count) {
		uint32_t at = addition->path.items[--addition->path.count];

		addition->stacks[at] = extend_stack(addition, addition->stacks[stacks[at].caller],
						    stacks[at].location);
	}
	return addition->stacks[stack];
}

static void add_sample(struct tally_addition *addition, size_t index, double value)
{
	const struct profile_sample *sample = &addition->profile->samples.items[index];
	uint32_t run;
	struct test_tally *test = test_of(addition, sample->labels, &run);

	if (!test)
		return;
	uint32_t stack = find_stack(addition, sample->stack);
	uint64_t key = (uint64_t)run << 32 | stack;

	if (!table_get(&test->stacks_by_key, key)) {
		vec_push(&test->stacks, (struct stack_cost){ .stack = stack, .run = run });
		table_put(&test->stacks_by_key, key, test->stacks.count);
	}
	struct stack_cost *cost = &test->stacks.items[table_get(&test->stacks_by_key, key) - 1];

	cost->cost += value;
	test->totals.items[run].sampled += value;
	test->totals.items[run].cost += value;
	cost->weighted += value * weights_of_sample(&addition->weights, index);
}

static const char *fact(const struct profile *profile, const char *key)
{
	return profile_fact(profile, key) ?: "";
}

bool tally_counts(const struct tally *tally, const struct profile *profile)
{
	return is_counted(tally, fact(profile, "test"),
			  outcomes_of_profile(&tally->outcomes, profile));
}

void tally_add(struct tally *tally, const struct profile *profile, uint32_t type,
	       const struct filter *filter)
{
	const char *exit_status = fact(profile, "exit status");

	outcomes_add(&tally->outcomes, profile);
	if (!tally->command && *fact(profile, "command") &&
	    (*exit_status || !strcmp(fact(profile, "test"), RUNNER_NAME)))
		tally->command = xstrdup(fact(profile, "command"));
	struct tally_addition addition = {
		.tally = tally,
		.profile = profile,
		.weights = weights_of(profile, type),
		.run = outcomes_run_of(&tally->outcomes, profile),
		.own_name = profile_string(tally->names, fact(profile, "test")),
		.own_stem = profile_string(tally->names, fact(profile, STEM_FACT)),
		.status = outcomes_of_profile(&tally->outcomes, profile),
		.stacks = xcalloc(profile->stacks.count, sizeof(uint32_t)),
		.first_refs = xcalloc(profile->locations.count, sizeof(uint32_t)),
	};
	bool *chosen = filter_samples(filter, profile);
	uint32_t run;

	tally->weight = fmax(tally->weight, addition.weights.usual);
	tally->is_timed = addition.weights.is_timed;
	tally->has_succeeded |= !strcmp(exit_status, "0");
	tally->has_failed |= *exit_status && strcmp(exit_status, "0") != 0;
	for (size_t i = 0; i < profile->types[type].values.count; i++) {
		int64_t value = profile->types[type].values.items[i];

		if (chosen[i] && value > 0)
			add_sample(&addition, i, (double)value);
		else if (filter_labels(filter, profile, profile->samples.items[i].labels, true))
			// The test ran, even if nothing of it is selected.
			test_of(&addition, profile->samples.items[i].labels, &run);
	}
	free(chosen);
	free(addition.stacks);
	free(addition.first_refs);
	vec_free(&addition.refs);
	vec_free(&addition.path);
	table_free(&addition.refs_by_function);
}

// Whether the filter's labels ask for the test, and for nothing but tests.
static bool selects_by_name(const struct filter *filter, const char *test)
{
	bool is_named = !filter->labels.count;

	vec_each(pair, &filter->labels) {
		if (strncmp(*pair, "test=", 5) != 0)
			return false;
		is_named |= !strcmp(*pair + 5, test);
	}
	return is_named;
}

static void add_outcome(struct tally *tally, const struct outcome *outcome, const char *clock)
{
	struct test_run run = run_of_outcome(tally, outcome);
	uint32_t place;

	// A tree of processes has no profile if it never started, or if that is damaged.
	if (outcome->kind == RESULT_TEST) {
		size_t found = table_get(&tally->tests_by_name, run.name);

		if (!found ||
		    !table_get(&tally->tests.items[found - 1].runs, run_number(tally, run.number)))
			return;
	}
	struct test_tally *test = note_run(tally, run, &place);
	struct run_total *total = &test->totals.items[place];
	bool is_cpu = !strcasecmp(clock, measure_table[MEASURE_CPU].name);

	test->weight = test->weight ?: tally->weight;
	test->is_timed = tally->is_timed;
	test->is_rest = outcome->kind == RESULT_REST;
	test->is_fixture = outcome->kind == RESULT_FIXTURE;
	if (tally->has_own_labels && outcome->kind != RESULT_CASE)
		return;
	// The profile of a whole tree already adds up to its clock.
	if (is_cpu && (outcome->kind != RESULT_TEST || tally->outcomes.turn))
		total->cost = (double)outcome->cpu;
	total->is_exact = is_cpu && !outcome->is_cpu_sampled;
	// In a profile, wall time is the sum over threads. `compare` goes by the time that passed.
	if (tally->outcomes.turn && !strcasecmp(clock, measure_table[MEASURE_WALL].name))
		*total = (struct run_total){ total->sampled, (double)outcome->wall, true };
}

// It has no samples of its own, so only its clocks are known.
static void keep_minor_run(struct tally *tally, const struct outcome *fixture, const char *type)
{
	bool is_cpu = !strcasecmp(type, measure_table[MEASURE_CPU].name);

	if (is_cpu || !strcasecmp(type, measure_table[MEASURE_WALL].name))
		vec_push(
			&tally->minor_runs,
			(struct minor_run){ .name = profile_string(tally->names, fixture->name),
					    .number = (uint32_t)run_number(tally, fixture->run),
					    .cost = (double)(is_cpu ? fixture->cpu : fixture->wall),
					    .is_exact = is_cpu || tally->outcomes.turn });
}

void tally_find_dear_fixtures(const struct tally *tally, struct table *names)
{
	vec_each(test, &tally->tests)
		if (test->is_fixture && tally_mean_cost(test) > 2 * FIXTURE_MIN)
			table_put(names, test->name, 1);
}

void tally_add_minor_runs(struct tally *tally, const struct table *names)
{
	size_t kept = 0;

	vec_each(minor, &tally->minor_runs) {
		struct test_run run = { .name = minor->name, .number = minor->number };
		uint32_t place;

		if (!table_get(names, minor->name)) {
			tally->minor_runs.items[kept++] = *minor;
			continue;
		}
		struct test_tally *test = note_numbered_run(tally, run, &place);

		test->weight = test->weight ?: tally->weight;
		test->is_timed = test->is_fixture = true;
		test->totals.items[place].cost += minor->cost;
		test->totals.items[place].is_exact = minor->is_exact;
	}
	tally->minor_runs.count = kept;
}

void tally_add_outcomes(struct tally *tally, const char *type, const struct filter *filter,
			bool is_whole)
{
	vec_each(outcome, &tally->outcomes.list)
		if (outcome->has_clocks && selects_by_name(filter, outcome->name) &&
		    is_counted(tally, outcome->name, outcome->status))
			add_outcome(tally, outcome, is_whole ? type : "");
	vec_each(fixture, &tally->outcomes.minor_fixtures)
		if (is_whole && selects_by_name(filter, fixture->name))
			keep_minor_run(tally, fixture, type);
	// The profile of a recorded command adds up to its clock.
	if (is_whole && !filter->labels.count && tally->tests.count == 1 &&
	    (tally->has_succeeded || tally->has_failed) &&
	    !strcasecmp(type, measure_table[MEASURE_CPU].name))
		vec_each(total, &tally->tests.items[0].totals)
			total->is_exact = true;
}

void tally_set_clock(struct tally *tally, int64_t nanoseconds)
{
	uint32_t place;

	if (tally->has_own_labels)
		return;
	struct test_tally *test = note_run(tally, (struct test_run){ 0 }, &place);

	test->weight = test->weight ?: tally->weight;
	test->is_timed = true;
	test->totals.items[place].cost = (double)nanoseconds;
	test->totals.items[place].is_exact = true;
}
