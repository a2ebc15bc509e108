#include "common/merge/merge.h"

#include "common/base/compare.h"
#include "common/merge/merge_pairs.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

// Each array gives the index in `into` of an entry of `from`, or 0 until that is needed.
struct merger {
	struct profile *into;
	const struct profile *from;
	const struct merge_options *options;
	uint32_t *strings, *mappings, *functions, *locations, *stacks, *label_sets;
	uint32_t *samples; // One more than the index.
	uint32_t wanted_types, types[PROFILE_MAX_TYPES];
	uint32_t outdated_types; // Levels of `from` that `into` has from a later time.
	uint32_t current_types;  // Those that take the place of its own.
	bool knows_levels;       // Its `level_samples` are complete.

	// Scratch.
	VEC(struct profile_line) lines;
	VEC(struct profile_label) labels;
};

static uint32_t copy_string(struct merger *merger, uint32_t index)
{
	if (index && !merger->strings[index])
		merger->strings[index] =
			profile_string(merger->into, profile_text(merger->from, index));
	return merger->strings[index];
}

static uint32_t copy_mapping(struct merger *merger, uint32_t index)
{
	if (index && !merger->mappings[index]) {
		struct profile_mapping mapping = merger->from->mappings.items[index];

		if (merger->options->drop_labels)
			mapping.start = mapping.limit = mapping.file_offset = 0;
		mapping.path = copy_string(merger, mapping.path);
		mapping.build_id = copy_string(merger, mapping.build_id);
		merger->mappings[index] = profile_mapping(merger->into, &mapping);
	}
	return merger->mappings[index];
}

static uint32_t copy_function(struct merger *merger, uint32_t index)
{
	if (index && !merger->functions[index]) {
		struct profile_function function = merger->from->functions.items[index];

		function.name = copy_string(merger, function.name);
		function.system_name = copy_string(merger, function.system_name);
		function.file = copy_string(merger, function.file);
		function.start_file = copy_string(merger, function.start_file);
		function.distinct_name = 0;
		merger->functions[index] = profile_function(merger->into, &function);
	}
	return merger->functions[index];
}

static uint64_t lasting_address(const struct profile *profile,
				const struct profile_location *location)
{
	bool is_in_file = location->kind == FRAME_NATIVE && location->address &&
			  profile->mappings.items[location->mapping].build_id;
	bool is_named = true;

	for (uint32_t frame = 0; frame < profile_frame_count(location); frame++)
		is_named &= profile_frame_function(profile, location, frame)->name != 0;
	return is_named && !is_in_file ? 0 : profile_file_offset(profile, location);
}

static uint32_t copy_location(struct merger *merger, uint32_t index)
{
	if (merger->locations[index])
		return merger->locations[index];
	const struct profile_location *location = &merger->from->locations.items[index];

	merger->lines.count = 0;
	for (uint32_t i = 0; i < location->line_count; i++) {
		struct profile_line line = merger->from->lines.items[location->first_line + i];

		line.function = copy_function(merger, line.function);
		vec_push(&merger->lines, line);
	}
	merger->locations[index] = profile_location(
		merger->into, location->kind, copy_mapping(merger, location->mapping),
		merger->options->drop_labels ? lasting_address(merger->from, location)
					     : location->address,
		merger->lines.items, merger->lines.count);
	return merger->locations[index];
}

static uint32_t copy_labels(struct merger *merger, uint32_t index)
{
	if (!index || merger->label_sets[index])
		return merger->label_sets[index];
	const struct profile_label_set *set = &merger->from->label_sets.items[index];

	merger->labels.count = 0;
	for (uint32_t i = 0; i < set->count; i++) {
		struct profile_label label = merger->from->labels.items[set->first + i];

		label.key = copy_string(merger, label.key);
		label.text = copy_string(merger, label.text);
		label.unit = copy_string(merger, label.unit);
		vec_push(&merger->labels, label);
	}
	merger->label_sets[index] = profile_labels(merger->into, merger->labels.items, set->count);
	return merger->label_sets[index];
}

static void copy_stacks(struct merger *merger, const bool *chosen)
{
	const struct profile *from = merger->from;
	const struct profile_stack *stacks = from->stacks.items;
	uint32_t *copies = merger->stacks; // At first, whether a copy is needed.

	for (size_t i = 0; i < from->samples.count; i++)
		copies[from->samples.items[i].stack] |= chosen[i];
	for (size_t i = from->stacks.count - 1; i; i--)
		copies[stacks[i].caller] |= copies[i];
	copies[0] = 0;
	for (size_t i = 1; i < from->stacks.count; i++)
		if (copies[i])
			copies[i] = profile_stack(merger->into, copies[stacks[i].caller],
						  copy_location(merger, stacks[i].location));
}

static void copy_leaves(struct merger *merger, const bool *chosen)
{
	const struct profile *from = merger->from;

	for (size_t i = 0; i < from->samples.count; i++) {
		uint32_t stack = from->samples.items[i].stack;

		if (chosen[i] && stack && !merger->stacks[stack])
			merger->stacks[stack] = profile_stack(
				merger->into, 0,
				copy_location(merger, from->stacks.items[stack].location));
	}
}

// It changes with whatever is added to a level.
static uint64_t level_magnitude(const struct profile *profile)
{
	uint64_t sum = 0;

	each_type(type, profile_level_types(profile))
		sum += profile->types[type].magnitude;
	return sum;
}

// Takes away a level whose profile has ended. On the timeline it lasts until then.
static void end_level(struct profile *profile, uint32_t sample, uint32_t type, int64_t value,
		      int64_t time, bool is_timed)
{
	struct profile_sample ended = profile->samples.items[sample];

	if (value && is_timed)
		profile_add_event(profile, time, ended.stack, ended.labels, 1u << type, -value);
	else if (value)
		profile_add_value(profile, sample, type, -value);
}

// Of two profiles, the one that ends later gives the levels.
static void choose_levels(struct merger *merger, uint32_t earlier_levels)
{
	struct profile *into = merger->into;
	uint32_t levels = profile_level_types(merger->from) & merger->wanted_types;
	int64_t end = merger->from->start ? merger->from->end : 0;

	if (earlier_levels && !into->levels_at && into->start)
		into->levels_at = into->end;
	if (!levels)
		return;
	if (end < into->levels_at) {
		merger->outdated_types = levels;
		return;
	}
	// Going through all samples for each file would grow with the square of their number.
	if (!merger->knows_levels) {
		into->level_samples.count = 0;
		for (uint32_t sample = 0; sample < into->samples.count; sample++)
			vec_push(&into->level_samples, sample);
	}
	uint32_t timed = into->timeline.types;

	if (timed & earlier_levels && into->level_samples.count)
		qsort(into->level_samples.items, into->level_samples.count, sizeof(uint32_t),
		      compare_uint32);
	each_type(type, earlier_levels)
		vec_each(sample, &into->level_samples)
			end_level(into, *sample, type, into->types[type].values.items[*sample],
				  into->levels_at, timed & 1u << type);
	into->level_samples.count = 0;
	into->levels_at = end;
	merger->knows_levels = true;
	merger->current_types = levels;
}

static void note_level_samples(struct merger *merger)
{
	const struct profile *from = merger->from;

	for (size_t i = 0; merger->current_types && i < from->samples.count; i++) {
		int64_t values = 0;

		each_type(type, merger->current_types)
			values |= from->types[type].values.items[i];
		if (values && merger->samples[i])
			vec_push(&merger->into->level_samples, merger->samples[i] - 1);
	}
	merger->into->level_magnitude = level_magnitude(merger->into);
}

static void end_outdated_levels(struct merger *merger)
{
	const struct profile *from = merger->from;
	uint32_t timed = merger->options->drop_timeline ? 0 : from->timeline.types;

	each_type(type, merger->outdated_types)
		for (size_t i = 0; i < from->samples.count; i++)
			if (merger->samples[i])
				end_level(merger->into, merger->samples[i] - 1, merger->types[type],
					  from->types[type].values.items[i], from->end,
					  timed & 1u << type);
}

// A level that came and went has no value, only events.
static void mark_passing_levels(const struct merger *merger, bool *has_value)
{
	uint32_t levels = profile_level_types(merger->from) & merger->wanted_types;

	vec_each(track, &merger->from->timeline.tracks)
		for (struct track_cursor cursor = { 0 };
		     track->types & levels && track_next(track, &cursor);)
			has_value[cursor.event.sample] = true;
}

static uint32_t sample_labels(struct merger *merger, uint32_t index)
{
	const struct merge_options *options = merger->options;

	if (!options->relabel)
		return options->drop_labels ? 0 : copy_labels(merger, index);
	if (!merger->label_sets[index])
		merger->label_sets[index] =
			options->relabel(options->context, merger->into, merger->from, index);
	return merger->label_sets[index];
}

static void copy_samples(struct merger *merger, const struct merge_options *options)
{
	const struct profile *from = merger->from;
	bool *chosen = filter_samples(options->filter ?: &(struct filter){ 0 }, from);
	bool *has_value = xcalloc(from->samples.count, sizeof(bool));
	uint32_t first_type = merger->wanted_types & -merger->wanted_types;

	mark_passing_levels(merger, has_value);
	for (size_t i = 0; i < from->samples.count; i++) {
		each_type(type, merger->wanted_types)
			has_value[i] |= from->types[type].values.items[i] != 0;
		chosen[i] &= has_value[i] && (!options->sample_count ||
					      i - options->first_sample < options->sample_count);
		chosen[i] &= !options->only_labels ||
			     options->only_labels[from->samples.items[i].labels];
	}
	free(has_value);
	if (options->drop_callers)
		copy_leaves(merger, chosen);
	else if (!options->drop_stacks)
		copy_stacks(merger, chosen);
	for (size_t i = 0; i < from->samples.count; i++) {
		const struct profile_sample *sample = &from->samples.items[i];

		if (!chosen[i])
			continue;
		uint32_t labels = sample_labels(merger, sample->labels);
		uint32_t copy = profile_sample(merger->into, merger->stacks[sample->stack], labels);

		each_type(type, merger->wanted_types) {
			int64_t value = from->types[type].values.items[i];

			// Even a sample of zeros must count as updated.
			if (value || 1u << type == first_type)
				profile_add_value(merger->into, copy, merger->types[type], value);
		}
		merger->samples[i] = copy + 1;
	}
	free(chosen);
}

static void copy_track(struct merger *merger, const struct track *track)
{
	struct profile *into = merger->into;
	struct track *copy = NULL;
	uint32_t types = 0;

	each_type(type, track->types & merger->wanted_types)
		types |= 1u << merger->types[type];
	for (struct track_cursor cursor = { 0 }; types && track_next(track, &cursor);) {
		struct event event = cursor.event;

		if (!merger->samples[event.sample])
			continue;
		event.sample = merger->samples[event.sample] - 1;
		if (!copy)
			copy = timeline_track(&into->timeline,
					      into->samples.items[event.sample].labels, types);
		timeline_add(&into->timeline, copy, &event);
	}
}

// A counter belongs to a whole process, so a filter on its threads' labels leaves it in.
static void copy_annotations(struct merger *merger, const struct filter *filter)
{
	const struct profile *from = merger->from;

	vec_each(marker, &from->markers) {
		struct profile_marker copy = *marker;

		if (filter && !filter_labels(filter, from, marker->labels, true))
			continue;
		copy.name = copy_string(merger, marker->name);
		copy.category = copy_string(merger, marker->category);
		copy.labels = copy_labels(merger, marker->labels);
		profile_add_marker(merger->into, &copy);
	}
	vec_each(counter, &from->counters) {
		if (filter && !filter_labels(filter, from, counter->labels, false))
			continue;
		uint32_t name = copy_string(merger, counter->name);
		uint32_t unit = copy_string(merger, counter->unit);
		uint32_t copy = profile_counter(merger->into, name, unit,
						copy_labels(merger, counter->labels));

		profile_insert_points(merger->into, copy, counter->points.items,
				      counter->points.count);
	}
}

static void merge_description(struct merger *merger, bool is_first)
{
	struct profile *into = merger->into;
	const struct profile *from = merger->from;

	if (!into->period_type) {
		into->period_type = copy_string(merger, from->period_type);
		into->period_unit = copy_string(merger, from->period_unit);
		into->period = from->period;
	}
	if (is_first && !merger->options->only_type)
		into->default_type = copy_string(merger, from->default_type);
	if (from->start && into->start)
		profile_set_span(into, MIN(into->start, from->start), MAX(into->end, from->end));
	else if (from->start)
		profile_set_span(into, from->start, from->end);
	else if (!into->start) // Only the durations are known.
		profile_set_span(into, 0, into->end + MIN(from->end, INT64_MAX - into->end));
	profile_add_stats(into, &from->stats);
	profile_merge_pairs(into, &into->facts, from, &from->facts);
	profile_merge_pairs(into, &into->metadata, from, &from->metadata);
	profile_merge_pairs(into, &into->notes, from, &from->notes);
}

static const struct profile_type *same_type(const struct profile *into, const struct profile *from,
					    const struct profile_type *wanted)
{
	for (const struct profile_type *type = into->types; type < into->types + into->type_count;
	     type++)
		if (!strcmp(profile_text(into, type->name), profile_text(from, wanted->name)) &&
		    !strcmp(profile_text(into, type->unit), profile_text(from, wanted->unit)))
			return type;
	return NULL;
}

static int merge_types(struct merger *merger, struct error *error)
{
	const struct profile *from = merger->from;
	uint32_t count = merger->into->type_count;

	each_type(type, merger->wanted_types) {
		const struct profile_type *known =
			same_type(merger->into, from, &from->types[type]);
		int64_t sum;

		if (!known && ++count > PROFILE_MAX_TYPES)
			return fail(error, EFBIG, "with it there are more than %d sample types",
				    PROFILE_MAX_TYPES);
		if (known &&
		    __builtin_add_overflow(known->magnitude, from->types[type].magnitude, &sum))
			return fail(error, EOVERFLOW,
				    "with it the values add up to more than 2^63");
	}
	each_type(type, merger->wanted_types)
		merger->types[type] = profile_add_type(merger->into, profile_type_name(from, type),
						       profile_type_unit(from, type));
	return 0;
}

int profile_merge(struct profile *into, const struct profile *from,
		  const struct merge_options *options, struct error *error)
{
	struct merger merger = {
		.into = into,
		.from = from,
		.options = options,
		.wanted_types = options->only_type ? 1u << (options->only_type - from->types)
						   : profile_all_types(from),
		.knows_levels = !options->adds_only_values &&
				into->level_magnitude == level_magnitude(into),
	};
	bool is_first = !into->type_count;
	uint32_t earlier_levels = profile_level_types(into);
	int err = merge_types(&merger, error);

	if (err)
		return err;
	merger.wanted_types &= ~options->skipped_types;
#define MAPS(X) X(strings) X(mappings) X(functions) X(locations) X(stacks) X(label_sets) X(samples)
#define X(name) merger.name = xcalloc(from->name.count, sizeof(uint32_t));
	MAPS(X)
#undef X
	copy_mapping(&merger, from->mappings.count > 1); // pprof takes the first for the program.
	if (!options->adds_only_values)
		choose_levels(&merger, earlier_levels);
	copy_samples(&merger, options);
	for (size_t i = 0; options->copies && i < from->samples.count; i++)
		options->copies[i] = merger.samples[i];
	for (size_t i = 0; !options->drop_timeline && i < from->timeline.tracks.count; i++)
		copy_track(&merger, &from->timeline.tracks.items[i]);
	end_outdated_levels(&merger);
	if (merger.knows_levels)
		note_level_samples(&merger);
	if (!options->drop_labels && !options->drop_timeline && !options->relabel &&
	    !options->adds_only_values)
		copy_annotations(&merger, options->filter);
	if (!options->adds_only_values)
		merge_description(&merger, is_first);
#define X(name) free(merger.name);
	MAPS(X)
#undef X
	vec_free(&merger.lines);
	vec_free(&merger.labels);
	return 0;
}

struct profile *profile_copy(const struct profile *from, const struct merge_options *options)
{
	struct profile *copy = profile_create();
	struct error ignored; // Merging into an empty profile cannot fail.

	profile_merge(copy, from, options ?: &(struct merge_options){ 0 }, &ignored);
	return copy;
}
