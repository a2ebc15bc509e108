// ringside leaks: the stacks whose live bytes keep growing.
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"
#include "tools/commands.h"
#include "tools/input/input.h"
#include "tools/report/growth.h"
#include "tools/report/heading.h"
#include "tools/report/stack.h"

#include <inttypes.h>
#include <string.h>

#define DEFAULT_STACKS 20

struct leaks_settings {
	bool json;
	uint64_t limit;
	struct selection selection;
};

struct findings {
	struct lives lives;
	struct frames frames;
	growth_list leaks;
	size_t shown;
};

static const char *label_text(const struct findings *findings, const struct growth *leak,
			      const char *key)
{
	const struct profile *profile = findings->lives.profile;
	const struct profile_label *label = profile_find_label(profile, leak->labels, key);

	return label ? profile_text(profile, label->text) : NULL;
}

static int64_t bytes_per_second(const struct growth *leak)
{
	return leak->per_second < 0x1p62 ? (int64_t)leak->per_second : INT64_MAX;
}

static void print_leak(const struct findings *findings, const struct growth *leak)
{
	const char *type = label_text(findings, leak, "allocation class");

	printf("\n%s+%s/s%s, %s alive", style(stdout, BOLD),
	       format_size(bytes_per_second(leak)).text, style(stdout, PLAIN),
	       format_size(leak->live).text);
	fputs(type ? ", of " : "", stdout);
	print_safely(stdout, type ?: "");
	fputs(", in ", stdout);
	print_safely(stdout, label_text(findings, leak, "process name") ?: "process");
	printf(" (%" PRId64 ")\n", findings->lives.list.items[leak->life].process);
	print_stack(stdout, &findings->frames, leak->stack);
}

static void print_text(const struct findings *findings, int64_t span)
{
	const growth_list *leaks = &findings->leaks;
	struct formatted duration = format_duration(span);

	if (!leaks->count)
		printf("No stack's live bytes keep growing over these %s.\n"
		       "'ringside top --type inuse_space' shows all that was alive at the end.\n",
		       duration.text);
	else
		printf("%zu %s growing over these %s:\n", leaks->count,
		       leaks->count == 1 ? "stack keeps" : "stacks keep", duration.text);
	for (size_t i = 0; i < findings->shown; i++)
		print_leak(findings, &leaks->items[i]);
	print_remainder(findings->shown, leaks->count);
}

static void print_json(const struct findings *findings)
{
	json_object *root = json_object_new_object(), *list = json_set_array(root, "leaks");

	for (size_t i = 0; i < findings->shown; i++) {
		const struct growth *leak = &findings->leaks.items[i];
		json_object *entry = json_append_object(list);

		json_set_number(entry, "bytes_per_second", bytes_per_second(leak));
		json_set_number(entry, "live_bytes", leak->live);
		json_set_number(entry, "process_id",
				findings->lives.list.items[leak->life].process);
		json_set_text(entry, "process_name", label_text(findings, leak, "process name"));
		json_set_text(entry, "allocation_class",
			      label_text(findings, leak, "allocation class"));
		json_set_stack(entry, &findings->frames, leak->stack);
	}
	json_print(root);
}

// Such a note says where a leak would have gone unseen.
static bool is_about_the_heap(const char *note)
{
	return strstr(note, "allocations of") || strstr(note, "objects of") ||
	       strstr(note, "live heap leaves out");
}

static int report(struct findings *findings, const struct profile *profile,
		  const struct leaks_settings *settings)
{
	if (!findings->lives.profile) {
		print_error(
			"the input has no live heap over time; record one with 'ringside record "
			"--mode alloc'");
		return EXIT_TROUBLE;
	}
	lives_join(&findings->lives);
	frames_by_function(&findings->frames, findings->lives.profile);
	findings->leaks = growth_find(&findings->lives);
	findings->shown = rows_to_show(settings->limit, settings->json, DEFAULT_STACKS,
				       findings->leaks.count);
	vec_each(note, &profile->notes.list)
		if (is_about_the_heap(profile_text(profile, note->key)))
			print_warning("%s", profile_text(profile, note->key));
	if (settings->json)
		print_json(findings);
	else
		print_text(findings, profile->end - profile->start);
	frames_free(&findings->frames);
	vec_free(&findings->leaks);
	return 0;
}

static int run(int argc, char **argv)
{
	struct leaks_settings settings = { .limit = LIMIT_NOT_GIVEN };
	struct cli_operands operands = cli_parse(&leaks_command, argc, argv, &settings);
	struct findings findings = { .lives.filter = &settings.selection.filter };
	struct input_visitor visitor = { .visit = lives_add,
					 .context = &findings.lives,
					 .forget = lives_clear };
	struct input input;
	int status = EXIT_TROUBLE;

	if (settings.selection.type && strcasecmp(settings.selection.type, "inuse_space") != 0)
		cli_usage_error(&leaks_command,
				"leaks reads the type inuse_space; leave out --type");
	if (input_read_each(&leaks_command, operands, &settings.selection,
			    NEEDS_LABELS | NEEDS_TIMELINE | VISITS_ONLY, &visitor, &input)) {
		status = report(&findings, input.profile, &settings);
		profile_destroy(input.profile);
	}
	lives_clear(&findings.lives);
	selection_free(&settings.selection);
	return status;
}

static const struct cli_option options[] = {
	{ "limit", 'n', "N", "show N stacks, or all with 0\n(default: 20, or all with --json)",
	  cli_count, offsetof(struct leaks_settings, limit) },
	{ "json", 0, NULL, "print JSON, with exact values and whole stacks", cli_flag,
	  offsetof(struct leaks_settings, json) },
	{ 0 },
};

const struct command leaks_command = {
	.name = "leaks",
	.summary = "show the stacks whose live memory keeps growing",
	.usage = "INPUT... [OPTION...]",
	.description =
		"Reads recordings made with --mode alloc. A stack is listed if its live bytes grew\n"
		"steadily, were still growing near the end, and were not given back before\n"
		"its process began to exit.\n\n" INPUT_HELP,
	.examples =
		"ringside attach 4242 --mode alloc --duration 10m && ringside leaks ringside.pb.zst\n"
		"ringside leaks profiles/ --from -6h\n",
	.groups = { { "Options", options, 0 }, SELECTION_GROUP(struct leaks_settings) },
	.run = run,
};
