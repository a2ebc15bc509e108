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
#define FRAMES_SHOWN 8

struct settings {
	bool json;
	uint64_t limit;
	struct selection selection;
};

static const char *label_text(const struct profile *profile, const struct growth *leak,
			      const char *key)
{
	const struct profile_label *label = profile_find_label(profile, leak->labels, key);

	return label ? profile_text(profile, label->text) : NULL;
}

static int64_t bytes_per_second(const struct growth *leak)
{
	return leak->per_second < 0x1p62 ? (int64_t)leak->per_second : INT64_MAX;
}

static void print_leak(const struct profile *profile, const struct growth *leak)
{
	const char *type = label_text(profile, leak, "allocation class");

	printf("\n%s+%s/s%s, %s alive", style(stdout, BOLD),
	       format_size(bytes_per_second(leak)).text, style(stdout, PLAIN),
	       format_size(leak->live).text);
	fputs(type ? ", of " : "", stdout);
	print_safely(stdout, type ?: "");
	fputs(", in ", stdout);
	print_safely(stdout, label_text(profile, leak, "process name") ?: "process");
	printf(" (%" PRId64 ")\n", leak->process);
	print_stack(profile, leak->stack, FRAMES_SHOWN);
}

static void print_text(const struct profile *profile, const growth_list *leaks, size_t shown)
{
	struct formatted duration = format_duration(profile->end - profile->start);

	if (!leaks->count)
		printf("No stack's live bytes keep growing over these %s.\n"
		       "'ringside top --type inuse_space' shows all that was alive at the end.\n",
		       duration.text);
	else
		printf("%zu %s growing over these %s:\n", leaks->count,
		       leaks->count == 1 ? "stack keeps" : "stacks keep", duration.text);
	for (size_t i = 0; i < shown; i++)
		print_leak(profile, &leaks->items[i]);
	print_remainder(shown, leaks->count);
}

static void print_json(const struct profile *profile, const growth_list *leaks, size_t shown)
{
	json_object *root = json_object_new_object(), *list = json_set_array(root, "leaks");

	for (const struct growth *leak = leaks->items; shown--; leak++) {
		json_object *entry = json_append_object(list);

		json_set_number(entry, "bytes_per_second", bytes_per_second(leak));
		json_set_number(entry, "live_bytes", leak->live);
		json_set_number(entry, "process_id", leak->process);
		json_set_text(entry, "process_name", label_text(profile, leak, "process name"));
		json_set_text(entry, "allocation_class",
			      label_text(profile, leak, "allocation class"));
		json_set_stack(entry, profile, leak->stack);
	}
	json_print(root);
}

static int report(const struct profile *profile, const struct settings *settings)
{
	int type = profile_find_type(profile, "inuse_space");

	// Only ringside's own files have this fact, and a timeline.
	if (type < 0 || !profile_find_pair(profile, &profile->facts, "alloc interval")) {
		print_error(
			"the input has no live heap over time; record one with 'ringside record "
			"--mode alloc'");
		return EXIT_TROUBLE;
	}
	growth_list leaks = growth_find(profile, (uint32_t)type);
	size_t shown = rows_to_show(settings->limit, settings->json, DEFAULT_STACKS, leaks.count);

	vec_each(note, &profile->notes.list)
		if (strstr(profile_text(profile, note->key), "allocations of"))
			print_warning("%s", profile_text(profile, note->key));
	(settings->json ? print_json : print_text)(profile, &leaks, shown);
	vec_free(&leaks);
	return 0;
}

static int run(int argc, char **argv)
{
	struct settings settings = { .limit = LIMIT_NOT_GIVEN };
	struct cli_operands operands = cli_parse(&leaks_command, argc, argv, &settings);
	struct input input;

	if (settings.selection.type && strcasecmp(settings.selection.type, "inuse_space") != 0)
		cli_usage_error(&leaks_command,
				"leaks reads the type inuse_space; leave out --type");
	if (!input_read(&leaks_command, operands, &settings.selection,
			NEEDS_LABELS | NEEDS_TIMELINE, &input))
		return EXIT_TROUBLE;
	if (input.has_several_origins)
		print_warning(
			"the input is of several services, hosts or containers, and processes that share an id count as one; choose one, as with --label host=NAME");
	int status = report(input.profile, &settings);

	profile_destroy(input.profile);
	return status;
}

static const struct cli_option options[] = {
	{ "limit", 'n', "N", "show N stacks, or all with 0\n(default: 20, or all with --json)",
	  cli_count, offsetof(struct settings, limit) },
	{ "json", 0, NULL, "print JSON, with exact values and whole stacks", cli_flag,
	  offsetof(struct settings, json) },
	{ 0 },
};

const struct command leaks_command = {
	.name = "leaks",
	.summary = "show the stacks whose live memory keeps growing",
	.usage = "INPUT... [OPTION...]",
	.description =
		"Reads recordings made with --mode alloc. A stack is listed if its live bytes grew\n"
		"steadily, were still growing near the end, and were not given back.\n\n" INPUT_HELP,
	.examples =
		"ringside attach 4242 --mode alloc --duration 10m && ringside leaks ringside.pb.zst\n"
		"ringside leaks profiles/ --from -6h\n",
	.groups = { { "Options", options, 0 }, SELECTION_GROUP(struct settings) },
	.run = run,
};
