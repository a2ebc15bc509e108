#include "tools/input/input.h"

#include "common/profile/merge.h"
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"
#include "tools/input/files.h"
#include "tools/input/late_names.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

struct gathering {
	const struct selection *selection;
	const struct input_visitor *visitor;
	struct read_options read;
	struct merge_options merge;
	struct time_range range;
	struct input input;
	struct debug_sources debug_sources;
	size_t outside;                            // Files that the range misses.
	size_t files_with_type[PROFILE_MAX_TYPES]; // By the merged profile's types.
	struct profile *seen; // Only its strings are used: the label keys of all files.
};

const char **label_keys(const struct profile *profile)
{
	bool *listed = xcalloc(profile->strings.count, sizeof(bool));
	VEC(const char *) keys = { 0 };

	vec_each(label, &profile->labels) {
		if (label->key && !listed[label->key])
			vec_push(&keys, profile_text(profile, label->key));
		listed[label->key] = true;
	}
	vec_push(&keys, NULL);
	free(listed);
	return keys.items;
}

// `from` is zero when it is unknown. A file that cannot be read is reported later.
static struct time_range read_span(struct input_file *file)
{
	struct time_range span = { 0 };
	struct error ignored;
	struct bytes bytes;

	if (input_file_load(file, &bytes, &ignored))
		return span;
	if (profile_read_span(bytes, &span, &ignored))
		span.from = 0;
	input_file_release(file, bytes);
	return span;
}

static struct time_range named_span(const struct input_file *file)
{
	struct period period = file->period;

	return (struct time_range){ period.start, period.end == PERIOD_OPEN
							  ? MAX(period.start, file->changed_at)
							  : period.end };
}

// From the earliest start to the latest end. A name gives its start only to the millisecond.
static struct time_range find_span(input_files *files, bool needs_exact_start)
{
	struct time_range whole = { 0 };
	struct input_file *first = NULL;

	vec_each(file, files) {
		struct time_range span = file->is_period ? named_span(file) : read_span(file);

		if (span.from && (!first || span.from < whole.from)) {
			first = file;
			whole.from = span.from;
		}
		whole.to = span.from ? MAX(whole.to, span.to) : whole.to;
	}
	if (first && first->is_period && needs_exact_start)
		whole.from = read_span(first).from ?: whole.from;
	return whole;
}

static int choose_range(struct gathering *gathering, input_files *files, struct error *error)
{
	const struct moment *from = &gathering->selection->from, *to = &gathering->selection->to;
	struct time_range span = { 0 }, *range = &gathering->range;

	if (!from->kind && !to->kind)
		return 0;
	if (moment_needs_span(from) || moment_needs_span(to))
		span = find_span(files, from->kind == MOMENT_AFTER_START ||
						to->kind == MOMENT_AFTER_START);
	*range = moments_resolve(from, to, span);
	gathering->read.range = range;
	if (range->from >= range->to)
		return fail(error, EINVAL, "--from (%s) must come before --to (%s)",
			    format_time(range->from).text, format_time(range->to).text);
	return 0;
}

static void count_types(struct gathering *gathering, const struct profile *profile)
{
	for (uint32_t type = 0; type < profile->type_count; type++)
		gathering->files_with_type[profile_add_type(
			gathering->input.profile, profile_text(profile, profile->types[type].name),
			profile_text(profile, profile->types[type].unit))]++;
}

// Takes over `profile`.
static int add_profile(struct gathering *gathering, struct profile *profile, struct error *error)
{
	struct input *input = &gathering->input;
	int err = add_late_names(&profile, &gathering->debug_sources, error);

	if (err) {
		profile_destroy(profile);
		return err;
	}
	if (gathering->visitor)
		gathering->visitor->visit(gathering->visitor->context, profile);
	if (gathering->selection->filter.labels.count) {
		const char **keys = label_keys(profile);

		for (const char **key = keys; *key; key++)
			profile_string(gathering->seen, *key);
		free(keys);
	}
	if (!input->profile && !input->narrowed) {
		input->profile = profile;
	} else {
		input->profile = input->profile ?: profile_create();
		err = profile_merge(input->profile, profile, &gathering->merge, error);
	}
	if (!err) {
		count_types(gathering, profile);
		input->file_count++;
	}
	if (profile != input->profile)
		profile_destroy(profile);
	return err;
}

static int add_file(struct gathering *gathering, struct input_file *file, struct error *error)
{
	struct read_result result;
	struct bytes bytes;
	const struct time_range *range = gathering->read.range;

	if (range && file->is_period &&
	    (file->period.start >= range->to || file->period.end <= range->from)) {
		gathering->outside++;
		return 0;
	}
	int err = input_file_load(file, &bytes, error);

	if (err) // Retention may have deleted it since it was found.
		return err == -ENOENT && file->is_period ? 0 : err;
	err = profile_read(bytes, &gathering->read, &result, error);
	input_file_release(file, bytes);
	if (err)
		return err;
	if (!result.profile) {
		gathering->outside++;
		return 0;
	}
	if (*result.warning.text)
		print_warning("%s: %s", file->path, result.warning.text);
	return add_profile(gathering, result.profile, error);
}

static int choose_type(struct gathering *gathering, struct error *error)
{
	struct input *input = &gathering->input;
	const char *wanted = gathering->selection->type, *names[PROFILE_MAX_TYPES + 1] = { 0 };

	for (uint32_t i = 0; i < input->profile->type_count; i++)
		names[i] = profile_text(input->profile, input->profile->types[i].name);
	int type = wanted ? cli_choose(wanted, names, error) : 0;

	if (type < 0 && gathering->selection->type_is_inherited)
		return fail(error, EINVAL, "the second input lacks the first one's sample type: %s",
			    error->text);
	if (type < 0)
		return fail(error, EINVAL, "--type: %s", error->text);
	input->type = (uint32_t)type;
	if (gathering->files_with_type[type] < input->file_count)
		print_warning("only %zu of the %zu profiles have the sample type '%s' in %s",
			      gathering->files_with_type[type], input->file_count, names[type],
			      profile_text(input->profile, input->profile->types[type].unit));
	return 0;
}

static int add_files(struct gathering *gathering, input_files *files, struct error *error)
{
	vec_each(file, files) {
		int err = add_file(gathering, file, error);

		if (err && !file->in_folder)
			return fail(error, -err, "%s: %s", file->path, error->text);
		gathering->input.skipped_count += err != 0;
		if (err)
			print_warning("skipping %s: %s", file->path, error->text);
	}
	if (gathering->input.profile)
		return choose_type(gathering, error);
	if (!gathering->outside)
		return fail(error, EINVAL, "none of the profiles could be read");
	struct time_range span = find_span(files, false);

	return fail(
		error, ERANGE,
		"nothing was recorded in that range of time; the input starts at %s and lasts %s",
		format_time(span.from).text, format_duration(span.to - span.from).text);
}

// An empty report may be the true answer, but a key that no sample has is probably a slip.
static void check_label_keys(struct gathering *gathering)
{
	struct profile *seen = gathering->seen;
	size_t count = seen->strings.count - 1;
	const char **keys = xcalloc(count + 1, sizeof(*keys));
	struct error error;

	memcpy(keys, seen->strings.items + 1, count * sizeof(*keys));
	vec_each(pair, &gathering->selection->filter.labels) {
		char *key = xasprintf("%.*s", (int)strcspn(*pair, "="), *pair);
		int found = cli_choose(key, keys, &error);

		if (found < 0)
			print_warning("--label: the key %s", error.text);
		else if (strcmp(key, keys[found]) != 0)
			print_warning("--label: no key is '%s'; did you mean '%s'?", key,
				      keys[found]);
		free(key);
	}
	free(keys);
}

bool input_read_each(const struct command *command, struct cli_operands operands,
		     struct selection *selection, unsigned needs,
		     const struct input_visitor *visitor, struct input *ret)
{
	if (!operands.count)
		cli_usage_error(command, "%s needs a profile to read, such as ringside.pb.zst",
				command->name);
	struct gathering gathering = {
		.selection = selection,
		.visitor = visitor,
		.read.keep_timeline = needs & NEEDS_TIMELINE,
		.merge = { .filter = &selection->filter, .drop_labels = !(needs & NEEDS_LABELS) },
		.input.narrowed = selection_narrows(selection),
		.debug_sources.folders = &selection->debug_folders,
		.seen = profile_create(),
	};
	input_files files = { 0 };
	struct error error;
	int err = input_files_find(&files, operands, &error);

	err = err ?: choose_range(&gathering, &files, &error);
	err = err ?: add_files(&gathering, &files, &error);
	if (err) {
		print_error("%s", error.text);
		profile_destroy(gathering.input.profile);
	} else {
		check_label_keys(&gathering);
		*ret = gathering.input;
	}
	debug_sources_free(&gathering.debug_sources);
	profile_destroy(gathering.seen);
	input_files_free(&files);
	return !err;
}

bool input_read(const struct command *command, struct cli_operands operands,
		struct selection *selection, unsigned needs, struct input *ret)
{
	bool is_read = input_read_each(command, operands, selection, needs, NULL, ret);

	selection_free(selection);
	return is_read;
}
