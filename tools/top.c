// ringside top: where the cost is, by function, by stack, or by the keys of --by.
#include "common/base/clock.h"
#include "tools/commands.h"
#include "tools/report/breakdown_json.h"
#include "tools/report/breakdown_table.h"
#include "tools/report/columns.h"
#include "tools/report/heading.h"
#include "tools/report/hottest.h"
#include "tools/report/stack.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#define DEFAULT_ROWS 30
#define DEFAULT_STACKS 5

struct top_settings {
	uint64_t limit;
	bool stacks, by_total, json;
	struct selection selection;
};

// Null where it is unknown, and absent from a profile that cannot have it.
static void set_ipc(json_object *object, const char *key, const struct ranking *ranking, double ipc)
{
	if (ranking->ipc.cycles)
		json_object_object_add(object, key, ipc ? json_object_new_double(ipc) : NULL);
}

static void explain_unsampled(const struct input *input, const struct ranking *ranking)
{
	if (ranking->count && !ranking->by_total && !input->narrowed &&
	    !strcmp(frames_name(&ranking->frames, ranking->costs[0].key), "[unsampled]") &&
	    measure_named(profile_type_name(input->profile, input->type)) ==
		    MEASURE_BIT(MEASURE_CPU))
		print_footnote(
			"[unsampled] is mostly threads and processes that ended before their "
			"first sample. Try a higher --hz.");
}

static void report_functions(const struct top_settings *settings, const struct input *input,
			     json_object *report)
{
	struct ranking ranking;

	ranking_build(&ranking, input->profile, input->type, settings->by_total);
	size_t rows = rows_to_show(settings->limit, settings->json, DEFAULT_ROWS, ranking.count);
	const struct frames *frames = &ranking.frames;
	json_object *list = report ? json_set_array(report, "functions") : NULL;

	for (size_t row = 0; list && row < rows; row++) {
		const struct cost *cost = &ranking.costs[row];
		json_object *function = json_append_object(list);

		json_set_text(function, "name", frames_name(frames, cost->key));
		json_set_text(
			function, "plain_name",
			function_set_get(frames->functions, frames->keys.items[cost->key].function)
				->plain_name);
		json_set_number(function, "self", cost->self);
		json_set_number(function, "total", cost->total);
		set_ipc(function, "self_ipc", &ranking, ipc_of(&ranking.ipc, cost->key, false));
		set_ipc(function, "total_ipc", &ranking, ipc_of(&ranking.ipc, cost->key, true));
		json_set_text(function, "file",
			      profile_text(input->profile, frames->keys.items[cost->key].file));
		json_set_text(function, "binary", frames_binary(frames, cost->key));
	}
	if (report) {
		set_ipc(report, "ipc", &ranking, ranking.ipc.whole);
	} else {
		ranking_print(stdout, &ranking, rows);
		print_remainder(rows, ranking.count);
		explain_unsampled(input, &ranking);
		if (ranking.ipc.whole)
			print_footnote("IPC is instructions per cycle, %s; over all it is %.2f.",
				       settings->by_total ? "with all that a function called"
							  : "in a function's own code",
				       ranking.ipc.whole);
		if (!input->narrowed &&
		    !strcmp(profile_fact(input->profile, "scope") ?: "", "host"))
			print_footnote(
				"This is a whole host. --by unit, container or 'process name' splits it.");
	}
	ranking_free(&ranking);
}

static void report_breakdown(const struct top_settings *settings, const struct input *input,
			     json_object *report)
{
	struct breakdown breakdown;

	breakdown_build(&breakdown, input);
	if (report)
		breakdown_to_json(&breakdown, settings->limit, settings->stacks, report);
	else
		breakdown_print(&breakdown, settings->limit, settings->stacks);
	breakdown_free(&breakdown);
}

static void report_stacks(const struct top_settings *settings, const struct input *input,
			  json_object *report)
{
	struct columns columns = columns_for(stdout, input->profile, input->type);
	struct groups groups;
	struct frames frames;

	frames_by_function(&frames, input->profile);
	groups_by_stack(&groups, &frames, input->type);
	size_t rows =
		rows_to_show(settings->limit, settings->json, DEFAULT_STACKS, groups.list.count);

	for (size_t row = 0; !report && row < rows; row++) {
		const struct group *group = &groups.list.items[row];
		struct name_buffer buffer;

		fputs(row ? "\n" : "", stdout);
		columns_print_value(&columns, group->total);
		printf("stack %s\n", stack_id_text(&group->id, &buffer));
		print_stack(stdout, &frames, group->stack);
	}
	if (report)
		json_set_stacks(report, &frames, &groups, rows);
	else
		print_remainder(rows, groups.list.count);
	frames_free(&frames);
	groups_free(&groups);
}

static int run(int argc, char **argv)
{
	struct top_settings settings = { .limit = LIMIT_NOT_GIVEN };
	struct cli_operands operands = cli_parse(&top_command, argc, argv, &settings);
	struct grouping *grouping = &settings.selection.grouping;
	struct input input;

	if (grouping->interval && !grouping_may_be_by(grouping, GROUP_TIME))
		cli_usage_error(&top_command, "--interval needs --by time");
	grouping->keeps_stacks = settings.stacks;
	if (!input_read(&top_command, operands, &settings.selection, 0, &input))
		return EXIT_TROUBLE;
	json_object *report = settings.json ? json_heading(&input) : NULL;

	if (report || print_heading(&input)) {
		if (input.keys.count)
			report_breakdown(&settings, &input, report);
		else if (settings.stacks)
			report_stacks(&settings, &input, report);
		else
			report_functions(&settings, &input, report);
	}
	if (report)
		json_print(report);
	input_free(&input);
	return 0;
}

static int parse_interval(const char *text, void *field, struct error *error)
{
	int err = cli_duration(text, field, error);

	if (!err && *(int64_t *)field < MILLISECOND)
		return fail(error, EINVAL, "'%s' is too short; the least is 1ms", text);
	return err;
}

static int parse_order(const char *text, void *field, struct error *error)
{
	int chosen = cli_choose(text, (const char *[]){ "self", "total", NULL }, error);

	*(bool *)field = chosen == 1;
	return MIN(chosen, 0);
}

#define FIELD(name) offsetof(struct top_settings, name)

static const struct cli_option options[] = {
	{ "limit", 'n', "N",
	  "show N rows, or all with 0\n(default: 30, 5 stacks, or all with --json)", cli_count,
	  FIELD(limit) },
	{ "sort", 0, "NAME", "the cost that orders the functions: self or total\n(default: self)",
	  parse_order, FIELD(by_total) },
	{ "by", 0, "LABEL",
	  "a row for each value of a label, such as unit or\n"
	  "'thread name', of metadata, or of time, file or\n"
	  "binary; repeat it, or use commas, for several",
	  grouping_parse, FIELD(selection.grouping) },
	{ "interval", 0, "DURATION",
	  "the length of a row of --by time\n(default: a round one that gives up to about 40)",
	  parse_interval, FIELD(selection.grouping.interval) },
	{ "stacks", 0, NULL, "whole stacks, with their ids; with --by, each row's", cli_flag,
	  FIELD(stacks) },
	{ "json", 0, NULL, "print JSON, with exact values", cli_flag, FIELD(json) },
	{ 0 },
};

const struct command top_command = {
	.name = "top",
	.summary = "show the functions that cost most",
	.usage = "INPUT... [OPTION...]",
	.description =
		"Shows the functions that cost most. 'self' is the cost of a function's own code;\n"
		"'total' adds everything that it called.\n\n" INPUT_HELP,
	.examples = "ringside top ringside.pb.zst\n"
		    "ringside top ringside.pb.zst --type wall --by state\n"
		    "ringside top ringside.pb.zst --label 'thread name=worker' --sort total\n"
		    "ringside top ringside.pb.zst --by unit,'process name'\n"
		    "ringside top profiles/ --by time --interval 1m\n"
		    "ringside top profiles/ --from 14:05 --to 14:10\n"
		    "ringside top s3://profiles/production --from -1h --by host\n",
	.groups = { { "Options", options, 0 }, SELECTION_GROUP(struct top_settings) },
	.run = run,
};
