// ringside info: what was recorded, how, and what was lost.
#include "common/profile/merge.h"
#include "common/profile/origin.h"
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"
#include "tools/commands.h"
#include "tools/input/input.h"
#include "tools/input/label_hints.h"
#include "tools/report/frames.h"
#include "tools/report/health.h"
#include "tools/report/json.h"

#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#define KEY_WIDTH 16

struct settings {
	bool json;
};

static int64_t figure(uint64_t value)
{
	return (int64_t)MIN(value, INT64_MAX);
}

static int64_t mean(uint64_t sum, uint64_t count)
{
	return count ? figure(sum / count) : 0;
}

// Other tools count their samples in a sample type, if at all.
static int64_t samples_taken(const struct profile *profile)
{
	int type = profile_find_type(profile, "samples");

	return figure(profile->figures.samples)
		       ?: type < 0 ? 0
				   : type_total(profile, (uint32_t)type);
}

static int64_t count_stacks(const struct profile *profile)
{
	bool *seen = xcalloc(profile->stacks.count, sizeof(bool));
	int64_t count = 0;

	vec_each(sample, &profile->samples) {
		count += !seen[sample->stack];
		seen[sample->stack] = true;
	}
	free(seen);
	return count;
}

static void print_section(const char *title)
{
	printf("\n%s%s%s\n", style(stdout, BOLD), title, style(stdout, PLAIN));
}

static void print_key(const char *key)
{
	printf("  ");
	size_t used = print_safely(stdout, key);

	printf("%*s", (int)(KEY_WIDTH - MIN(used, KEY_WIDTH - 2)), "");
}

__attribute__((format(printf, 2, 3))) static void print_row(const char *key, const char *format,
							    ...)
{
	va_list arguments;

	print_key(key);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

static void print_count(const char *key, uint64_t count)
{
	if (count)
		print_row(key, "%s", format_count(figure(count)).text);
}

static void print_pair(const struct profile *profile, const struct profile_pair *pair)
{
	print_key(profile_text(profile, pair->key));
	print_safely(stdout, profile_text(profile, pair->value));
	putchar('\n');
}

// The service, host and container are shown with the facts, whichever way they were given.
static void print_metadata(const struct profile *profile)
{
	size_t shown = 0;

	vec_each(pair, &profile->metadata.list) {
		if (is_origin_key(profile_text(profile, pair->key)))
			continue;
		if (!shown++)
			print_section("Metadata");
		print_pair(profile, pair);
	}
}

static void print_recording(const struct input *input)
{
	const struct profile *profile = input->profile;

	printf("%sRecording%s\n", style(stdout, BOLD), style(stdout, PLAIN));
	print_count("files", input->file_count > 1 ? input->file_count : 0);
	print_row("started", "%s", profile->start ? format_time(profile->start).text : "unknown");
	if (profile->end > profile->start)
		print_row("duration", "%s", format_duration(profile->end - profile->start).text);
	vec_each(fact, &profile->facts.list)
		print_pair(profile, fact);
	if (profile->period) {
		print_key("period");
		printf("%s of ",
		       format_value(profile->period, profile_text(profile, profile->period_unit))
			       .text);
		print_safely(stdout, profile_text(profile, profile->period_type));
		putchar('\n');
	}
	print_count("processes", profile->figures.processes);
	print_count("threads", profile->figures.threads);
}

static void print_samples(const struct profile *profile, const char **keys)
{
	const struct profile_figures *figures = &profile->figures;

	print_section("Totals");
	for (uint32_t i = 0; i < profile->type_count; i++)
		print_row(profile_text(profile, profile->types[i].name), "%s",
			  format_value(type_total(profile, i),
				       profile_text(profile, profile->types[i].unit))
				  .text);
	print_section("Samples");
	print_count("taken", figures->samples);
	print_count("  by the agent", figures->agent_samples);
	print_count("  by the kernel", figures->kernel_samples);
	print_count("  from outside", figures->wall_samples);
	if (figures->heap_samples)
		print_count("  of the heap", figures->heap_samples);
	if (figures->samples || profile_lost(figures)) {
		print_row("lost", "%s", format_count(figure(profile_lost(figures))).text);
		print_count("  agent ring", figures->lost_agent_ring);
		print_count("  kernel ring", figures->lost_kernel_ring);
		print_count("  damaged", figures->lost_damaged);
		print_count("  writing", figures->lost_writing);
		print_row(
			"truncated", "%s (%s)", format_count(figure(figures->truncated)).text,
			format_percent((double)figures->truncated, (double)figures->samples).text);
	}
	print_row("stacks", "%s", format_count(count_stacks(profile)).text);
	if (*keys)
		print_key("labels");
	for (const char **key = keys; *key; key++) {
		print_safely(stdout, *key);
		fputs(key[1] ? ", " : "\n", stdout);
	}
}

static void print_timing(const char *key, uint64_t sum, uint64_t count, uint64_t longest)
{
	if (count)
		print_row(key, "mean %s, max %s", format_duration(mean(sum, count)).text,
			  format_duration(figure(longest)).text);
}

static void print_cost(const struct profile *profile)
{
	const struct profile_figures *figures = &profile->figures;

	if (!figures->sampling_timed && !figures->unwinding_timed && !figures->collector_cpu_ns)
		return;
	print_section("Cost of profiling");
	print_timing("sampling", figures->sampling_ns, figures->sampling_timed,
		     figures->sampling_max_ns);
	print_timing("unwinding", figures->unwinding_ns, figures->unwinding_timed,
		     figures->unwinding_max_ns);
	if (figures->injection_pause_ns)
		print_row("injection", "paused a thread for %s",
			  format_duration(figure(figures->injection_pause_ns)).text);
	print_row("collector", "%s of CPU, %s of memory at its peak",
		  format_duration(figure(figures->collector_cpu_ns)).text,
		  format_size(figure(figures->collector_peak_rss_bytes)).text);
}

static void print_sentence(const char *text, enum style colour)
{
	printf("  %s", style(stdout, colour));
	print_safely(stdout, text);
	puts(style(stdout, PLAIN));
}

static void print_text(const struct input *input, const char **keys, const sentences *warnings)
{
	const struct profile *profile = input->profile;

	print_recording(input);
	print_metadata(profile);
	print_samples(profile, keys);
	print_cost(profile);
	if (profile->notes.list.count)
		print_section("Notes");
	vec_each(note, &profile->notes.list)
		print_sentence(profile_text(profile, note->key), PLAIN);
	if (warnings->count)
		print_section("Warnings");
	vec_each(warning, warnings)
		print_sentence(*warning, YELLOW);
}

static void set_pairs(json_object *object, const struct profile *profile,
		      const struct profile_pairs *pairs)
{
	vec_each(pair, &pairs->list)
		json_set_text(object, profile_text(profile, pair->key),
			      profile_text(profile, pair->value));
}

static void set_contents(json_object *report, const struct profile *profile, const char **keys)
{
	json_object *list = json_set_array(report, "types");

	for (uint32_t i = 0; i < profile->type_count; i++) {
		json_object *type = json_append_object(list);

		json_set_text(type, "name", profile_text(profile, profile->types[i].name));
		json_set_text(type, "unit", profile_text(profile, profile->types[i].unit));
		json_set_number(type, "total", type_total(profile, i));
	}
	json_set_number(report, "stacks", count_stacks(profile));
	list = json_set_array(report, "labels");
	for (const char **key = keys; *key; key++)
		json_append_text(list, *key);
	list = json_set_array(report, "binaries");
	for (size_t i = 1; i < profile->mappings.count; i++) {
		json_object *binary = json_append_object(list);

		json_set_text(binary, "path",
			      profile_text(profile, profile->mappings.items[i].path));
		json_set_text(binary, "build_id",
			      profile_text(profile, profile->mappings.items[i].build_id));
	}
}

static void print_json(const struct input *input, const char **keys, const sentences *warnings)
{
	const struct profile *profile = input->profile;
	const struct profile_figures *figures = &profile->figures;
	json_object *report = json_object_new_object();

	json_set_number(report, "files", (int64_t)input->file_count);
	json_set_number(report, "start", profile->start);
	json_set_number(report, "end", profile->start ? profile->end : 0);
	json_set_number(report, "duration_ns", profile->end - profile->start);
	json_set_text(report, "engine", profile_find_pair(profile, &profile->facts, "engine"));
	json_set_text(report, "trigger", profile_find_pair(profile, &profile->facts, "trigger"));
	set_pairs(json_set_object(report, "facts"), profile, &profile->facts);
	set_pairs(json_set_object(report, "metadata"), profile, &profile->metadata);
	json_set_number(report, "period", profile->period);
	set_contents(report, profile, keys);
#define X(name, merge) json_set_number(report, #name, figure(figures->name));
	PROFILE_FIGURES(X)
#undef X
	json_set_number(report, "samples", samples_taken(profile));
	json_set_number(report, "lost", figure(profile_lost(figures)));
	json_set_number(report, "sampling_mean_ns",
			mean(figures->sampling_ns, figures->sampling_timed));
	json_set_number(report, "unwinding_mean_ns",
			mean(figures->unwinding_ns, figures->unwinding_timed));
	json_object *list = json_set_array(report, "notes");

	vec_each(note, &profile->notes.list)
		json_append_text(list, profile_text(profile, note->key));
	list = json_set_array(report, "warnings");
	vec_each(warning, warnings)
		json_append_text(list, *warning);
	json_print(report);
}

static void set_fact(struct profile *profile, const char *key, const char *value)
{
	profile_pairs_set(&profile->facts, profile_string(profile, key),
			  profile_string(profile, value));
}

struct seen {
	struct profile
		*keys; // Of labels, and no values, since those grow with the number of threads.
	struct profile
		*origins; // As facts. Metadata overrides a fact file by file, not after merging.
};

static void note_file(void *context, const struct profile *profile)
{
	struct seen *seen = context;
	struct profile *own = profile_create();

	label_keys_note(seen->keys, profile);
	for (const struct origin_key *known = origin_keys; known->key; known++) {
		const char *value = profile_origin(profile, known->key);

		if (value)
			set_fact(own, known->key, value);
	}
	profile_merge_pairs(seen->origins, &seen->origins->facts, own, &own->facts);
	profile_destroy(own);
}

static void print_report(const struct input *input, const struct seen *seen, bool json)
{
	sentences warnings = health_warnings(input->profile);
	const char **keys = label_keys_list(seen->keys);

	vec_each(fact, &seen->origins->facts.list)
		set_fact(input->profile, profile_text(seen->origins, fact->key),
			 profile_text(seen->origins, fact->value));
	(json ? print_json : print_text)(input, keys, &warnings);
	free(keys);
	sentences_free(&warnings);
}

static int run(int argc, char **argv)
{
	struct settings settings = { 0 };
	struct cli_operands operands = cli_parse(&info_command, argc, argv, &settings);
	struct seen seen = { profile_create(), profile_create() };
	struct input input = { 0 };
	bool is_read = input_read_each(
		&info_command, operands, &(struct selection){ 0 }, 0,
		&(struct input_visitor){ .visit = note_file, .context = &seen }, &input);

	if (is_read)
		print_report(&input, &seen, settings.json);
	profile_destroy(input.profile);
	profile_destroy(seen.keys);
	profile_destroy(seen.origins);
	return is_read ? 0 : EXIT_TROUBLE;
}

static const struct cli_option options[] = {
	{ "json", 0, NULL, "print JSON, with exact values", cli_flag,
	  offsetof(struct settings, json) },
	{ 0 },
};

const struct command info_command = {
	.name = "info",
	.summary = "show what was recorded, how, and what was lost",
	.usage = "INPUT... [OPTION...]",
	.description =
		"Shows what was recorded and how, what profiling cost, and what was lost and why.\n\n" INPUT_HELP,
	.examples = "ringside info ringside.pb.zst\n"
		    "ringside info profiles/ --json | jq .lost\n",
	.groups = { { "Options", options, 0 } },
	.run = run,
};
