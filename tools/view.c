// ringside view: writes the viewer's page, and opens it.
#include "tools/cli/terminal.h"
#include "tools/code/builds.h"
#include "tools/commands.h"
#include "tools/export/export.h"
#include "tools/export/output_file.h"
#include "tools/input/input.h"
#include "tools/report/overview.h"
#include "tools/viewer/browser.h"
#include "tools/viewer/page.h"
#include "tools/viewer/sources.h"

#include <errno.h>
#include <string.h>

#define DEFAULT_OUTPUT "ringside.html"

struct view_settings {
	const char *output, *title;
	bool open, no_source, hide_anonymous_threads;
	cli_list binaries;
	struct page_sources sources;
	struct selection selection;
	struct files_seen seen;
};

static int write_page(struct view_settings *settings, const struct input *input,
		      const char *input_name, const char *path, struct error *error)
{
	const struct profile *profile = input->profile;
	const char *command = profile_fact(profile, "command");
	const char *narrowed[] = { "This page holds only the samples that were selected when it "
				   "was made.",
				   NULL };
	struct page_options options = {
		.title = settings->title ?: command ?: input_name,
		.type = profile_type_name(profile, input->type),
		.notes = input->narrowed ? narrowed : NULL,
		.hide_anonymous_threads = settings->hide_anonymous_threads,
		.has_lost_timeline = input->has_lost_timeline,
		.seen = &settings->seen,
		.sources = settings->no_source ? NULL : &settings->sources,
	};
	struct output_file file;
	struct builds builds;

	builds_init(&builds, profile, input->type, &settings->selection.debug_folders);
	builds.may_fetch = false;
	settings->sources.builds = &builds;
	int err = builds_give_all(&builds, &settings->binaries, error)
			  ?: output_file_open(&file, path, error);

	if (!err) {
		page_write_profile(file.stream, profile, &options);
		err = output_file_commit(&file, error);
	}
	settings->sources.builds = NULL;
	builds_free(&builds);
	return err;
}

static void report(const struct view_settings *settings, const char *path)
{
	const struct page_sources *sources = &settings->sources;
	bool is_file = strcmp(path, "-") != 0;
	bool wants_browser = is_file && (settings->open || !settings->output);

	if (wants_browser && !browser_open(path))
		print_notice("wrote %s; open it in a browser", path);
	else if (is_file)
		print_notice("wrote %s", path);
	if (sources->embedded)
		print_notice("the page quotes %zu source %s; --no-source leaves source out",
			     sources->embedded, sources->embedded == 1 ? "file" : "files");
	if (sources->disassembled)
		print_notice("the page has the machine code of %zu %s; --no-source leaves it out",
			     sources->disassembled,
			     sources->disassembled == 1 ? "function" : "functions");
	if (sources->withheld)
		print_notice("%zu source %s left out; --source-dir DIR allows those under DIR",
			     sources->withheld, sources->withheld == 1 ? "file was" : "files were");
}

static int show(struct view_settings *settings, const struct input *input, const char *input_name,
		const char *path)
{
	struct error error;

	if (input->narrowed && !input->profile->samples.count)
		print_warning("no samples match the selection");
	int err = write_page(settings, input, input_name, path, &error);

	if (err)
		print_error("%s", error.text);
	else
		report(settings, path);
	return err;
}

static int run(int argc, char **argv)
{
	struct view_settings settings = { .selection.most_events = PAGE_MOST_EVENTS };
	struct cli_operands operands = cli_parse(&view_command, argc, argv, &settings);
	const char *path = settings.output ?: DEFAULT_OUTPUT;
	struct input input = { 0 };
	struct error error;

	if (exporter_check_page_name(path, &error))
		cli_usage_error(&view_command, "%s", error.text);
	selection_add_binaries(&settings.selection, &settings.binaries);
	files_seen_init(&settings.seen);
	bool is_read = input_read_each(
		&view_command, operands, &settings.selection, NEEDS_LABELS | NEEDS_TIMELINE,
		&(struct input_visitor){ files_seen_add, &settings.seen, files_seen_forget },
		&input);
	int err = is_read ? show(&settings, &input, operands.items[0], path) : -EIO;

	profile_destroy(input.profile);
	files_seen_free(&settings.seen);
	selection_free(&settings.selection);
	vec_free(&settings.sources.folders);
	vec_free(&settings.binaries);
	return err ? EXIT_TROUBLE : 0;
}

#define FIELD(name) offsetof(struct view_settings, name)

static const struct cli_option options[] = {
	{ "output", 'o', "FILE", "write the page here and do not open it; - is standard output",
	  cli_text, FIELD(output) },
	{ "open", 0, NULL, "open the page even with -o", cli_flag, FIELD(open) },
	{ "title", 0, "TEXT", "the page's title (default: the command that was recorded)", cli_text,
	  FIELD(title) },
	{ "hide-anonymous-threads", 0, NULL,
	  "start with threads hidden that have no name of their own", cli_flag,
	  FIELD(hide_anonymous_threads) },
	{ "source-dir", 0, "DIR",
	  "quote source files from here; repeatable (default: the\n"
	  "current folder, if the profile was recorded on this host)",
	  cli_folders, FIELD(sources.folders) },
	{ "binary", 0, "FILE",
	  "quote the machine code of this file; repeatable\n(default: of those that lie where source is quoted from)",
	  cli_texts, FIELD(binaries) },
	{ "no-source", 0, NULL, "quote no source files and no machine code", cli_flag,
	  FIELD(no_source) },
	TOTALS_OPTION(struct view_settings),
	{ 0 },
};

const struct command view_command = {
	.name = "view",
	.summary = "explore a profile in the browser",
	.usage = "INPUT... [OPTION...]",
	.description =
		"Writes " DEFAULT_OUTPUT
		", one page with a flame graph, a table of functions and a\n"
		"timeline, and opens it. The page needs no server and no network.\n\n" INPUT_HELP,
	.examples = "ringside view ringside.pb.zst\n"
		    "ringside view profiles/ --from 14:05 --to 14:10 -o incident.html\n"
		    "ringside view server.pb.zst --source-dir ~/src/server\n",
	.groups = { { "Options", options, 0 }, SELECTION_GROUP(struct view_settings) },
	.run = run,
};
