// ringside leaks: the stacks whose live bytes keep growing.
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"
#include "tools/commands.h"
#include "tools/input/input.h"
#include "tools/report/growth.h"
#include "tools/report/json.h"

#include <inttypes.h>
#include <string.h>

#define FRAMES_SHOWN 8

struct settings {
	bool json;
	uint64_t limit;
	struct selection selection;
};

// Steps through a stack's frames, leaf first.
struct walk {
	const struct profile *profile;
	uint32_t stack, next;
	const char *name, *file;
	uint32_t line;
	struct name_buffer buffer;
};

static bool next_frame(struct walk *walk)
{
	const struct profile *profile = walk->profile;
	const struct profile_stack *node = &profile->stacks.items[walk->stack];
	const struct profile_location *location = &profile->locations.items[node->location];

	if (!walk->stack)
		return false;
	walk->name = profile_frame_name(profile, location, walk->next, &walk->buffer);
	walk->file =
		profile_text(profile, profile_frame_function(profile, location, walk->next)->file);
	walk->line = profile_frame_line(profile, location, walk->next)->line;
	if (++walk->next == profile_frame_count(location)) {
		walk->stack = node->caller;
		walk->next = 0;
	}
	return true;
}

static const char *label_text(const struct profile *profile, const struct growth *leak,
			      const char *key)
{
	const struct profile_label *label = find_label(profile, leak->labels, key);

	return label ? profile_text(profile, label->text) : NULL;
}

static int64_t bytes_per_second(const struct growth *leak)
{
	return leak->per_second < 0x1p62 ? (int64_t)leak->per_second : INT64_MAX;
}

static void print_leak(const struct profile *profile, const struct growth *leak)
{
	const char *type = label_text(profile, leak, "allocation class");
	struct walk walk = { .profile = profile, .stack = leak->stack };

	printf("\n%s+%s/s%s, %s alive", style(stdout, BOLD),
	       format_size(bytes_per_second(leak)).text, style(stdout, PLAIN),
	       format_size(leak->live).text);
	fputs(type ? ", of " : "", stdout);
	print_safely(stdout, type ?: "");
	fputs(", in ", stdout);
	print_safely(stdout, label_text(profile, leak, "process name") ?: "process");
	printf(" (%" PRId64 ")\n", leak->process);
	for (int i = 0; i < FRAMES_SHOWN && next_frame(&walk); i++) {
		fputs("    ", stdout);
		print_safely(stdout, walk.name);
		if (walk.line) {
			printf("  %s", style(stdout, DIM));
			print_safely(stdout, basename(walk.file));
			printf(":%" PRIu32 "%s", walk.line, style(stdout, PLAIN));
		}
		putchar('\n');
	}
	if (walk.stack)
		puts("    ...");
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
	if (shown < leaks->count)
		printf("\n--limit 0 shows the other %zu.\n", leaks->count - shown);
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
		json_set_text(entry, "class", label_text(profile, leak, "allocation class"));
		json_object *frames = json_set_array(entry, "stack");

		for (struct walk walk = { .profile = profile, .stack = leak->stack };
		     next_frame(&walk);) {
			json_object *frame = json_append_object(frames);

			json_set_text(frame, "function", walk.name);
			json_set_text(frame, "file", walk.file);
			json_set_number(frame, "line", walk.line);
		}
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
	size_t shown =
		settings->limit && settings->limit < leaks.count ? settings->limit : leaks.count;

	vec_each(note, &profile->notes.list)
		if (strstr(profile_text(profile, note->key), "allocations of"))
			print_warning("%s", profile_text(profile, note->key));
	(settings->json ? print_json : print_text)(profile, &leaks, shown);
	vec_free(&leaks);
	return 0;
}

static int run(int argc, char **argv)
{
	struct settings settings = { .limit = 20 };
	struct cli_operands operands = cli_parse(&leaks_command, argc, argv, &settings);
	struct input input;

	if (!input_read(&leaks_command, operands, &settings.selection,
			NEEDS_LABELS | NEEDS_TIMELINE, &input))
		return EXIT_TROUBLE;
	int status = report(input.profile, &settings);

	profile_destroy(input.profile);
	return status;
}

static const struct cli_option options[] = {
	{ "limit", 'n', "N", "show this many stacks; 0 is all (20)", cli_count,
	  offsetof(struct settings, limit) },
	{ "json", 0, NULL, "print JSON, with whole stacks", cli_flag,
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
