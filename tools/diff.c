// ringside diff: what has become slower or faster, and a gate on that.
#include "tools/cli/terminal.h"
#include "tools/commands.h"
#include "tools/diff/advice.h"
#include "tools/diff/report.h"
#include "tools/diff/sides.h"
#include "tools/export/export.h"
#include "tools/export/output_file.h"
#include "tools/input/input.h"
#include "tools/report/heading.h"
#include "tools/viewer/diff_page.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

struct diff_settings {
	double gate;
	const char *output;
	uint64_t limit;
	bool is_steady, allows_undecided, json, markdown;
	struct side_choice choices[SIDE_COUNT];
	struct selection selection;
};

struct side_reading {
	struct comparison *comparison;
	enum side side;
	const struct filter *filter;
	const struct side_choice *choice;
	struct coverage *coverage;
	const char *type; // As it was asked for.
	const char *path;
	struct page_side *page_side; // NULL unless a page is written.
};

static void add_file(void *context, const struct profile *profile)
{
	const struct side_reading *reading = context;

	comparison_add(reading->comparison, reading->side, profile, reading->filter);
	coverage_add(reading->coverage, profile, reading->filter, reading->choice);
	if (reading->page_side)
		page_side_add(reading->page_side, &reading->comparison->tallies[reading->side],
			      profile, reading->filter);
}

// They have added no cost, but the very first has chosen the sample type.
static void forget_files(void *context)
{
	const struct side_reading *reading = context;

	if (reading->page_side) {
		page_side_free(reading->page_side);
		page_side_init(reading->page_side);
	}
	if (reading->side != BEFORE)
		return;
	comparison_free(reading->comparison);
	comparison_init(reading->comparison, reading->type);
	outcomes_read(&reading->comparison->tallies[BEFORE].outcomes, reading->path);
}

static bool has_choices(const struct diff_settings *settings)
{
	return settings->choices[BEFORE].text || settings->choices[AFTER].text;
}

static bool read_sides(struct diff_settings *settings, char **paths, struct comparison *comparison,
		       struct input *inputs, struct coverage *coverages,
		       struct page_side *page_sides)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		struct selection selection =
			side_selection(&settings->selection, &settings->choices[side]);
		struct side_reading reading = {
			comparison,        side,
			&selection.filter, &settings->choices[side],
			&coverages[side],  selection.type,
			paths[side],       settings->output ? &page_sides[side] : NULL
		};
		struct error error;

		outcomes_read(&comparison->tallies[side].outcomes, paths[side]);
		bool is_read = input_read_each(
			&diff_command, (struct cli_operands){ paths + side, 1 }, &selection,
			settings->output ? NEEDS_LABELS : VISITS_ONLY,
			&(struct input_visitor){ add_file, &reading, forget_files }, &inputs[side]);

		comparison_end_side(comparison, side, &selection.filter);
		if (is_read && !inputs[side].has_range)
			tally_add_outcomes(&comparison->tallies[side], comparison->type ?: "",
					   &selection.filter,
					   !selection.filter.focus.count &&
						   !selection.filter.ignore.count);
		vec_free(&selection.filter.labels);
		if (!is_read)
			return false;
		page_sides[side].profile = inputs[side].profile;
		if (coverage_check(&coverages[side], &settings->choices[side],
				   inputs[side].has_range, &error)) {
			print_error("%s", error.text);
			return false;
		}
		settings->selection.type_is_inherited = true;
		settings->selection.type = comparison->type; // The second side must have it too.
	}
	if (has_choices(settings))
		sides_even_out(comparison, inputs, coverages);
	comparison_finish(comparison);
	return true;
}

static const char *unit_of(const struct input *input)
{
	return profile_type_unit(input->profile, input->type);
}

// What is missing from a side may be just what became slower.
static int check_whole(const struct diff_settings *settings, const struct input *input,
		       const char *path, const char *gap, struct error *error)
{
	if (settings->gate < 0) {
		if (gap)
			print_warning("%s, so tests may be missing", gap);
		return 0;
	}
	if (gap)
		return fail(error, EINVAL, "the gate cannot pass, since %s; run that suite again",
			    gap);
	if (input->skipped_count)
		return fail(
			error, EINVAL,
			"the gate cannot pass with part of %s unread; run that suite again, or remove the damaged files",
			path);
	// With --before and --after, a short recording is scaled like any other.
	if (input->unfinished_count && !has_choices(settings))
		return fail(
			error, EINVAL,
			"the gate cannot pass, since the recording of %s still runs or was cut short; record it again",
			path);
	return 0;
}

// A gate that compares nothing must not pass.
static int check_sides(const struct diff_settings *settings, const struct comparison *comparison,
		       const struct input *inputs, char **paths, struct error *error)
{
	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (check_whole(settings, &inputs[side], paths[side],
				comparison->tallies[side].outcomes.gap, error))
			return -EINVAL;
	if (strcmp(unit_of(&inputs[BEFORE]), unit_of(&inputs[AFTER])) != 0)
		return fail(error, EINVAL,
			    "'%s' is in %s in %s but in %s in %s; choose another with --type",
			    comparison->type, unit_of(&inputs[BEFORE]), paths[BEFORE],
			    unit_of(&inputs[AFTER]), paths[AFTER]);
	return comparison_check(comparison, settings->gate >= 0, paths, error);
}

static int write_page(const struct diff_settings *settings, const struct comparison *comparison,
		      const struct coverage *coverages, struct page_side *sides, char **names,
		      struct error *error)
{
	struct output_file file;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		sides[side].name = names[side];
		if (has_choices(settings)) {
			sides[side].scale = sides_scale(coverages, side, false);
			sides[side].level_scale = sides_scale(coverages, side, true);
		}
	}
	int err = output_file_open(&file, settings->output, error);

	if (err)
		return err;
	page_write_diff(file.stream, comparison, sides);
	return output_file_commit(&file, error);
}

static int report(const struct diff_settings *settings, struct comparison *comparison,
		  const char *unit)
{
	struct standard standard = { .unit = unit,
				     .least = settings->gate < 0 ? LEAST_CHANGE : settings->gate,
				     .is_gate = settings->gate >= 0,
				     .is_steady = settings->is_steady };
	struct diff_report report = {
		.comparison = comparison,
		.unit = unit,
		.whole_count = 1,
		.gate = settings->gate,
		.test_gate = -1,
		.rows = rows_to_show(settings->limit, settings->json, DEFAULT_ROWS, SIZE_MAX),
	};
	char *command = command_to_decide(comparison, settings->gate);

	report.noise = judge(comparison, standard, report.wholes);
	report.functions = judge_functions(comparison, &report.noise);
	report.command = command;
	report.advice =
		command ? "To decide, run both in turns on one machine:"
			: "To decide, record more of each side, as with 'ringside suite --repeat 10'.";
	if (settings->json)
		diff_print_json(&report);
	else if (!settings->output || strcmp(settings->output, "-") != 0)
		diff_print_text(&report, settings->markdown);
	vec_free(&report.functions);
	free(command);
	return diff_exit_status(&report, settings->allows_undecided);
}

static int run(int argc, char **argv)
{
	struct diff_settings settings = { .gate = -1, .limit = LIMIT_NOT_GIVEN };
	struct cli_operands operands = cli_parse(&diff_command, argc, argv, &settings);
	struct input inputs[SIDE_COUNT] = { 0 };
	struct coverage coverages[SIDE_COUNT] = { 0 };
	struct page_side page_sides[SIDE_COUNT];
	struct comparison comparison;
	struct error error;
	int status = EXIT_TROUBLE;

	if (operands.count != SIDE_COUNT &&
	    (operands.count != 1 || !settings.choices[BEFORE].text ||
	     !settings.choices[AFTER].text))
		cli_usage_error(&diff_command,
				"give two profiles or folders: the one before, and the one after; "
				"or one, with --before and --after");
	char *paths[] = { operands.items[0], operands.items[operands.count - 1] };
	char *names[SIDE_COUNT];

	for (enum side side = 0; side < SIDE_COUNT; side++)
		names[side] =
			operands.count == 1 ? (char *)settings.choices[side].text : paths[side];
	if (settings.json &&
	    (settings.markdown || (settings.output && !strcmp(settings.output, "-"))))
		cli_usage_error(&diff_command,
				"only one of --json, --markdown and -o - can have standard output");
	if (settings.output && exporter_check_page_name(settings.output, &error))
		cli_usage_error(&diff_command, "%s", error.text);
	comparison_init(&comparison, settings.selection.type);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		page_side_init(&page_sides[side]);
	if (read_sides(&settings, paths, &comparison, inputs, coverages, page_sides)) {
		if (check_sides(&settings, &comparison, inputs, names, &error) ||
		    (settings.output &&
		     write_page(&settings, &comparison, coverages, page_sides, names, &error)))
			print_error("%s", error.text);
		else
			status = report(&settings, &comparison, unit_of(&inputs[BEFORE]));
	}
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		page_side_free(&page_sides[side]);
		profile_destroy(inputs[side].profile);
		table_free(&coverages[side].origins);
		vec_free(&settings.choices[side].labels);
	}
	comparison_free(&comparison);
	selection_free(&settings.selection);
	return status;
}

#define FIELD(name) offsetof(struct diff_settings, name)

static const struct cli_option options[] = {
	{ "fail-above", 0, "PERCENT",
	  "exit with 1 if a test is this much slower, beyond the noise,\nor has stopped passing",
	  cli_percent, FIELD(gate) },
	{ "allow-undecided", 0, NULL, "exit with 0, and not 3, if the gate is undecided", cli_flag,
	  FIELD(allows_undecided) },
	{ "steady", 0, NULL,
	  "the machine's speed is steady: when all tests slow\ndown together, count that too",
	  cli_flag, FIELD(is_steady) },
	{ "before", 0, "WHICH",
	  "the part of the input that is before: KEY=VALUE,\nor a range of time as FROM..TO; repeatable",
	  parse_side_choice, FIELD(choices[BEFORE]) },
	{ "after", 0, "WHICH",
	  "the same for after; costs are scaled to equal\nlengths of recording", parse_side_choice,
	  FIELD(choices[AFTER]) },
	{ "output", 'o', "FILE",
	  "also write a page with a differential flame graph;\n- is standard output", cli_text,
	  FIELD(output) },
	{ "limit", 'n', "N",
	  "show N rows of each table, or all with 0\n(default: 15, or all with --json)", cli_count,
	  FIELD(limit) },
	{ "markdown", 0, NULL, "print Markdown, for a pull request", cli_flag, FIELD(markdown) },
	{ "json", 0, NULL, "print JSON, with exact values", cli_flag, FIELD(json) },
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.summary = "compare two profiles or suites, and fail on a regression",
	.usage = "BEFORE AFTER [OPTION...]",
	.description =
		"Compares the cost of each test and each function, and tells change from noise.\n"
		"BEFORE and AFTER are profiles, or folders such as those of 'ringside suite'.\n"
		"One input serves as both if you give --before and --after.\n\n"
		"The exit status is 1 if --fail-above fails, and 3 if it is undecided, for which\n"
		"there is 'ringside compare'. It is 2 if there is nothing to compare or, for the\n"
		"gate, a side is incomplete.\n",
	.examples =
		"ringside diff old.pb.zst new.pb.zst\n"
		"ringside diff main/ branch/ --fail-above 10% --markdown\n"
		"ringside diff main/ branch/ --label test=parser -o parser.html\n"
		"ringside diff s3://profiles/shop --from -1d --before version=7 --after version=8\n",
	.groups = { { "Options", options, 0 }, SELECTION_GROUP(struct diff_settings) },
	.run = run,
};
