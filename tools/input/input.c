#include "tools/input/input.h"

#include "common/base/hash.h"
#include "common/profile/event_names.h"
#include "common/profile/origin.h"
#include "tools/bucket/walk.h"
#include "tools/cli/stored_command.h"
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"
#include "tools/input/files.h"
#include "tools/input/health.h"
#include "tools/input/label_hints.h"
#include "tools/input/label_scope.h"
#include "tools/input/late_names.h"
#include "tools/input/merging.h"
#include "tools/input/progress.h"
#include "tools/input/read_ahead.h"
#include "tools/input/span.h"
#include "tools/perf_files/perf_files.h"

#include <errno.h>
#include <string.h>
#include <xxhash.h>

struct loader {
	const struct selection *selection;
	const struct input_visitor *visitor;
	struct read_options read;
	struct perf_files perf;
	struct read_ahead *ahead;
	struct input_progress progress;
	struct merging merging;
	struct time_range range;
	struct input input;
	struct debug_sources debug_sources;
	size_t outside;   // Files that the range misses.
	size_t ruled_out; // Those of another host, say.
	bool has_bucket, keeps_arguments;
	struct table files_with_type; // By type_hash().
	struct table periods;         // Those that have been read, by input_period_hash().
	struct label_hints *hints;
	struct label_scope scope;
};

static int choose_range(struct loader *loader, input_files *files, struct error *error)
{
	const struct moment *from = &loader->selection->from, *to = &loader->selection->to;
	struct time_range span = { 0 }, *range = &loader->range;

	vec_each(file, files)
		loader->has_bucket |= file->is_bucket;
	if (!from->kind && !to->kind)
		return 0;
	if ((moment_needs_span(from) || moment_needs_span(to)) &&
	    input_files_span(files,
			     from->kind == MOMENT_AFTER_START || to->kind == MOMENT_AFTER_START,
			     &span, error))
		return -EIO;
	*range = moments_resolve(from, to, span, loader->has_bucket);
	loader->read.range = range;
	if (range->from == range->to)
		return fail(
			error, EINVAL,
			"the range is empty, since --to leaves its own time out; for one minute, write --from 14:05 --to 14:06");
	if (range->from > range->to)
		return fail(error, EINVAL, "--from (%s) must come before --to (%s)",
			    format_time(range->from).text, format_time(range->to).text);
	return 0;
}

static uint64_t type_hash(const struct profile *profile, uint32_t type)
{
	const char *name = profile_type_name(profile, type);
	const char *unit = profile_type_unit(profile, type);

	return XXH3_64bits_withSeed(unit, strlen(unit), text_hash(name));
}

// None of their samples was selected, but their time and their number were counted.
static void rule_out_earlier(struct loader *loader)
{
	struct merging *merging = &loader->merging;

	merging_finish(merging, &(struct error){ "" });
	profile_destroy(merging->profile);
	*merging = (struct merging){ .options = merging->options,
				     .grouping = merging->grouping,
				     .intervals = merging->intervals,
				     .type = merging->type,
				     .most_events = merging->most_events };
	if (merging->intervals)
		intervals_clear(merging->intervals);
	table_free(&loader->files_with_type);
	loader->files_with_type = (struct table){ 0 };
	loader->ruled_out += loader->input.file_count;
	loader->input.file_count = loader->input.unfinished_count = 0;
	if (loader->visitor && loader->visitor->forget)
		loader->visitor->forget(loader->visitor->context);
}

// Takes over `profile`.
static int add_profile(struct loader *loader, struct profile *profile, bool is_unfinished,
		       struct error *error)
{
	const struct selection *selection = loader->selection;
	struct label_verdict verdict =
		label_scope_judge(&loader->scope, &selection->filter, profile);
	bool is_ruled_out = verdict.is_outside;
	int err = is_ruled_out ? 0 : add_late_names(&profile, &loader->debug_sources, error);
	uint64_t types[PROFILE_MAX_TYPES];
	uint32_t type_count = 0;

	if (verdict.earlier_are_outside)
		rule_out_earlier(loader);
	if (selection->filter.labels.count || loader->merging.grouping)
		label_hints_note(loader->hints, profile);
	if (err || is_ruled_out) {
		loader->ruled_out += is_ruled_out;
		profile_destroy(profile);
		return err;
	}
	// The first profile may become the result as it is, and be written out with its strings.
	if (!loader->keeps_arguments && stored_command_redact(profile) &&
	    !loader->merging.profile && !loader->merging.options.drop_labels)
		profile = stored_command_purge(profile);
	if (loader->visitor)
		loader->visitor->visit(loader->visitor->context, profile);
	for (; type_count < profile->type_count; type_count++)
		types[type_count] = type_hash(profile, type_count);
	err = merging_add(&loader->merging, profile, error);
	for (uint32_t i = 0; i < type_count && !err; i++)
		table_put(&loader->files_with_type, types[i],
			  table_get(&loader->files_with_type, types[i]) + 1);
	loader->input.file_count += !err;
	loader->input.unfinished_count += !err && is_unfinished;
	return err;
}

// Names the file in a failure, which is only a warning for one in a folder.
static int settle(struct loader *loader, const char *path, bool in_folder, int err,
		  struct error *error)
{
	if (err && !in_folder)
		return fail(error, -err, "%s: %s", path, error->text);
	loader->input.skipped_count += err != 0;
	if (err)
		print_warning("skipping %s: %s", path, error->text);
	return 0;
}

// Takes over the result's profile.
static int add_result(struct loader *loader, const char *path, const struct read_result *result,
		      struct error *error)
{
	if (!result->profile) {
		loader->outside++;
		return 0;
	}
	uint64_t period = input_period_hash(path, result->profile);

	if (period && table_get(&loader->periods, period)) {
		profile_destroy(result->profile);
		return 0;
	}
	table_put(&loader->periods, period, 1);
	if (*result->warning.text)
		print_warning("%s: %s", path, result->warning.text);
	return add_profile(loader, result->profile, result->is_unfinished, error);
}

static int read_in_turn(struct loader *loader, struct read_job *job, struct error *error)
{
	struct bytes bytes = job->bytes;
	int err = job->file ? input_file_load(job->file, &bytes, error) : 0;

	if (err)
		return err;
	loader->perf.written_at = job->file ? job->file->changed_at : 0;
	err = profile_read(bytes, &loader->read, &job->result, error);
	if (job->file)
		input_file_release(job->file, bytes);
	return err;
}

static int finish_job(struct loader *loader, struct read_job *job, struct error *error)
{
	int err = job->is_read ? 0 : read_in_turn(loader, job, error);
	const char *path = job->file ? job->file->path : job->url;

	if (err == -ENOENT && job->file && job->file->is_period)
		err = 0; // Retention has deleted it since it was found.
	else
		err = settle(loader, path, job->file ? job->file->in_folder : job->in_folder,
			     err ?: add_result(loader, path, &job->result, error), error);
	free(job->bytes.data);
	free(job->url);
	input_progress_step(&loader->progress);
	return err;
}

// Finishes all that are queued, or only until there is room for another.
static int finish_jobs(struct loader *loader, bool all, struct error *error)
{
	struct read_job job;
	int err = 0;

	while (!err && (all || read_ahead_is_full(loader->ahead)) &&
	       read_ahead_take(loader->ahead, &job))
		err = finish_job(loader, &job, error);
	return err;
}

static int add_object(void *context, const char *url, bool in_folder, struct bytes bytes,
		      struct error *error)
{
	struct loader *loader = context;

	bytes.data = memcpy(xreallocarray(NULL, bytes.size, 1), bytes.data, bytes.size);
	read_ahead_add(
		loader->ahead,
		&(struct read_job){ .url = xstrdup(url), .bytes = bytes, .in_folder = in_folder });
	return finish_jobs(loader, !in_folder, error);
}

// What came before a failure of the bucket has its say first.
static int add_bucket(struct loader *loader, const char *url, struct error *error)
{
	struct bucket_query query = { loader->read.range, &loader->selection->filter,
				      .visit = add_object, .context = loader };
	int err = finish_jobs(loader, true, error);

	if (err)
		return err;
	err = bucket_walk(url, &query, error);
	if (err)
		finish_jobs(loader, true, &(struct error){ "" });
	return err;
}

static bool is_outside(const struct input_file *file, struct time_range range)
{
	return file->is_period &&
	       (file->period.start >= range.to || file->period.end <= range.from);
}

static int add_file(struct loader *loader, struct input_file *file, struct error *error)
{
	if (file->is_bucket)
		return add_bucket(loader, file->path, error);
	if (is_outside(file, loader->range)) {
		loader->outside++;
		return 0;
	}
	read_ahead_add(loader->ahead, &(struct read_job){ .file = file });
	return finish_jobs(loader, false, error);
}

static int read_files(struct loader *loader, input_files *files, struct error *error)
{
	size_t count = 0;
	int err = 0;

	vec_each(file, files)
		count += !is_outside(file, loader->range);
	loader->progress = input_progress_start(loader->has_bucket ? 0 : count);
	loader->ahead = read_ahead_create(&loader->read, read_ahead_usual_threads());
	vec_each(file, files)
		err = err ?: add_file(loader, file, error);
	err = err ?: finish_jobs(loader, true, error);
	read_ahead_destroy(loader->ahead);
	hide_status();
	return err;
}

static int choose_type(struct loader *loader, struct error *error)
{
	struct input *input = &loader->input;
	const char *wanted = loader->selection->type, *names[PROFILE_MAX_TYPES + 1] = { 0 };

	for (uint32_t i = 0; i < input->profile->type_count; i++)
		names[i] = profile_type_name(input->profile, i);
	struct event_type as_event = event_type_named(wanted ?: "");
	struct event_code code;

	// An event may be given as it was to --event.
	if (wanted && *wanted && profile_find_type(input->profile, wanted) < 0 &&
	    profile_find_type(input->profile, as_event.name) >= 0)
		wanted = as_event.name;
	int type = wanted ? cli_choose(wanted, names, error)
			  : (int)profile_default_type(input->profile);

	if (type < 0 && loader->selection->type_is_inherited)
		return fail(error, EINVAL, "the second input lacks the first one's sample type: %s",
			    error->text);
	if (type < 0 && measure_named(wanted))
		return fail(error, EINVAL, "--type: %s; to get it, record with --mode %s",
			    error->text, mode_that_records(measure_named(wanted)));
	if (type < 0 && event_code_named(wanted, &code))
		return fail(error, EINVAL, "--type: %s; to get it, record with --event %s",
			    error->text, wanted);
	if (type < 0)
		return fail(error, EINVAL, "--type: %s", error->text);
	input->type = (uint32_t)type;
	size_t files = table_get(&loader->files_with_type, type_hash(input->profile, input->type));

	if (files < input->file_count)
		print_warning("only %zu of the %zu profiles have the sample type '%s' in %s", files,
			      input->file_count, names[type],
			      profile_type_unit(input->profile, type));
	return 0;
}

static int explain_nothing(struct loader *loader, input_files *files, struct error *error)
{
	const struct filter *filter = &loader->selection->filter;
	bool has_range = loader->read.range;
	// A bucket does not hand over what its keys rule out.
	bool may_be_unseen = loader->has_bucket && !loader->input.skipped_count;
	struct time_range span;

	if (loader->ruled_out || (may_be_unseen && filter->labels.count))
		return fail_for_labels(filter, has_range, error);
	if (!loader->outside && !(may_be_unseen && has_range))
		return fail(error, EINVAL, "none of the profiles could be read");
	if (input_files_span(files, false, &span, error))
		return -EIO;
	fail(error, ERANGE, "nothing was recorded");
	if (loader->selection->from.kind)
		fail(error, ERANGE, "%s from %s", error->text,
		     format_time(loader->range.from).text);
	if (loader->selection->to.kind)
		fail(error, ERANGE, "%s until %s", error->text, format_time(loader->range.to).text);
	fail(error, ERANGE, "%s; the input starts at %s", error->text, format_time(span.from).text);
	if (!loader->has_bucket)
		fail(error, ERANGE, "%s and lasts %s", error->text,
		     format_duration(span.to - span.from).text);
	return -ERANGE;
}

static int add_files(struct loader *loader, input_files *files, struct error *error)
{
	struct error merge_error;
	int err = read_files(loader, files, error);

	if (merging_finish(&loader->merging, &merge_error) && !err)
		err = fail(error, EOVERFLOW, "the live heaps cannot be added up: %s",
			   merge_error.text);
	loader->input.profile = loader->merging.profile;
	loader->input.has_lost_timeline = loader->merging.has_lost_timeline;
	if (err)
		return err;
	return loader->input.profile ? choose_type(loader, error)
				     : explain_nothing(loader, files, error);
}

// One file that was named has its intervals counted from its start, and all else goes by the clock.
static int prepare_intervals(struct loader *loader, input_files *files, struct error *error)
{
	const struct grouping *grouping = &loader->selection->grouping;
	bool is_one_file = files->count == 1 && !loader->has_bucket && !files->items->in_folder;
	struct time_range span = { 0 };

	if (!grouping_may_be_by(grouping, GROUP_TIME))
		return 0;
	if (is_one_file && input_files_span(files, true, &span, error))
		return -EIO;
	loader->merging.intervals = intervals_create(grouping->interval, span.from, loader->range);
	loader->read.keep_timeline = true;
	return 0;
}

static int finish_grouping(struct loader *loader, struct error *error)
{
	struct input *input = &loader->input;
	const char **labels = label_hints_keys(loader->hints);
	int err = grouping_resolve(loader->merging.grouping, labels, input->profile, &input->keys,
				   error);

	free(labels);
	if (err && !input->narrowed)
		return err;
	// A selection may have taken away every sample that had the label.
	if (err && input->profile->samples.count)
		print_warning("%s", error->text);
	vec_each(key, &input->keys)
		if (key->kind == GROUP_TIME)
			return intervals_finish(loader->merging.intervals, input->profile,
						input->type, &input->axis, &input->portions, error);
	for (uint32_t i = 0; i < input->profile->samples.count; i++) {
		int64_t value = input->profile->types[input->type].values.items[i];

		if (value)
			vec_push(&input->portions, (struct portion){ i, NO_INTERVAL, value });
	}
	return 0;
}

void input_free(struct input *input)
{
	profile_destroy(input->profile);
	vec_free(&input->keys);
	vec_free(&input->portions);
	free(input->axis.is_recorded);
}

// ringside's own labels have few values, and merging and comparing go by them.
static bool needs_label(const void *context, const char *key)
{
	static const char *const own[] = { "process name", "thread name", "state", "test" };
	const struct selection *selection = context;
	size_t length = strlen(key);

	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (!strcmp(key, own[i]))
			return true;
	vec_each(pair, &selection->filter.labels)
		if (!strncmp(*pair, key, length) && (*pair)[length] == '=')
			return true;
	return grouping_needs_label(&selection->grouping, key);
}

// Once, also for a command that reads two inputs.
static void warn_of_tick(const struct input *input)
{
	static bool has_warned;
	const char *warning = health_tick_warning(input->profile);

	if (!warning || has_warned || !profile_type_is(input->profile, input->type, TIME_MEASURES))
		return;
	print_warning("%s", warning);
	has_warned = true;
}

bool input_read_each(const struct command *command, struct cli_operands operands,
		     struct selection *selection, unsigned needs,
		     const struct input_visitor *visitor, struct input *ret)
{
	if (!operands.count)
		cli_usage_error(command, "%s needs a profile to read, such as ringside.pb.zst",
				command->name);
	needs &= selection->totals_only ? VISITS_ONLY : ~0u;
	struct loader loader = {
		.selection = selection,
		.visitor = visitor,
		.read = { .keep_timeline = needs & NEEDS_TIMELINE,
			  .extra = &loader.perf.format,
			  .sums_labels = !(needs & (NEEDS_LABELS | NEEDS_TIMELINE)) && !visitor &&
					 !selection->filter.labels.count &&
					 !selection->grouping.texts.count,
			  .needs_label = needs & NEEDS_LABELS ? NULL : needs_label,
			  .context = selection },
		.perf = perf_files(0, &selection->debug_folders),
		.merging.options = { .filter =
					     selection_narrows(selection) || selection->totals_only
						     ? &selection->filter
						     : NULL,
				     .drop_labels = !(needs & NEEDS_LABELS) || needs & VISITS_ONLY,
				     .drop_stacks = needs & VISITS_ONLY,
				     .drop_timeline = needs & VISITS_ONLY },
		.merging.type = selection->type,
		.merging.most_events = selection->most_events,
		.merging.grouping = selection->grouping.texts.count ? &selection->grouping : NULL,
		.range = ALL_TIME,
		.keeps_arguments = needs & NEEDS_ARGUMENTS,
		.input.narrowed = selection_narrows(selection),
		.input.has_range = selection->from.kind || selection->to.kind,
		.debug_sources.folders = &selection->debug_folders,
		.hints = label_hints_create(&selection->filter),
	};
	input_files files = { 0 };
	struct error error;
	int err = input_files_find(&files, operands, &error);

	err = err ?: choose_range(&loader, &files, &error);
	err = err ?: prepare_intervals(&loader, &files, &error);
	err = err ?: add_files(&loader, &files, &error);
	err = err ?: filter_check_patterns(&selection->filter, &error);
	if (!err && loader.merging.grouping)
		err = finish_grouping(&loader, &error);
	if (!err || loader.ruled_out)
		label_hints_warn(loader.hints, err);
	if (err) {
		print_error("%s", error.text);
		input_free(&loader.input);
	} else {
		*ret = loader.input;
		if (!(needs & SHOWS_HEALTH))
			warn_of_tick(ret);
	}
	intervals_destroy(loader.merging.intervals);
	debug_sources_free(&loader.debug_sources);
	table_free(&loader.files_with_type);
	table_free(&loader.periods);
	table_free(&loader.scope.uses);
	label_hints_destroy(loader.hints);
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
