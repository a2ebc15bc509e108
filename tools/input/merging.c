#include "tools/input/merging.h"

static void keep_for_grouping(struct merge_options *options, const struct grouping *grouping)
{
	bool needs_leaves = grouping_may_be_by(grouping, GROUP_TIME) ||
			    grouping_may_be_by(grouping, GROUP_FILE) ||
			    grouping_may_be_by(grouping, GROUP_BINARY);

	options->drop_stacks = !grouping->keeps_stacks && !needs_leaves;
	options->drop_callers = !grouping->keeps_stacks && needs_leaves;
	options->drop_timeline = true;
	options->relabel = grouping_relabel;
	options->context = grouping;
}

static int merge_and_count(struct merging *merging, struct profile *into,
			   const struct profile *from, const struct merge_options *options,
			   struct error *error)
{
	size_t before = into->timeline.event_count;
	int err = profile_merge(into, from, options, error);

	merging->events += into->timeline.event_count - before;
	return err;
}

static void lose_timeline(struct merging *merging)
{
	merging->has_lost_timeline = true;
	timeline_free(&merging->profile->timeline);
	table_each(slot, &merging->other_levels)
		timeline_free(&((struct profile *)slot->pointer)->timeline);
}

static int set_levels_aside(struct merging *merging, const struct profile *profile,
			    struct merge_options options, uint64_t origin, struct error *error)
{
	struct profile *levels = table_get_pointer(&merging->other_levels, origin);

	if (!levels)
		table_put_pointer(&merging->other_levels, origin, levels = profile_create());
	options.skipped_types = ~options.skipped_types;
	return merge_and_count(merging, levels, profile, &options, error);
}

// Its stacks have to lose their addresses too, or they would not meet those of later profiles.
static void reduce_first(struct merging *merging)
{
	struct profile *first = merging->profile;

	merging->profile = profile_copy(first, &merging->options);
	profile_destroy(first);
	merging->is_as_read = false;
}

int merging_add(struct merging *merging, struct profile *profile, struct error *error)
{
	struct merge_options options = merging->options;
	uint32_t levels = profile_level_types(profile);
	uint64_t origin = levels ? heaps_identify(&merging->heaps, profile) : 0;

	merging->first_origin = merging->first_origin ?: origin;
	if (!merging->profile && !options.filter && !merging->grouping) {
		merging->profile = profile;
		merging->is_as_read = true;
		return 0;
	}
	if (merging->is_as_read && options.drop_labels)
		reduce_first(merging);
	if (merging->grouping)
		keep_for_grouping(&options, merging->grouping);
	if (merging->intervals)
		options.copies = xcalloc(profile->samples.count, sizeof(*options.copies));
	options.skipped_types = origin == merging->first_origin ? 0 : levels;
	merging->profile = merging->profile ?: profile_create();
	options.drop_timeline |= merging->has_lost_timeline;
	int err = merge_and_count(merging, merging->profile, profile, &options, error);

	if (!err && merging->intervals)
		intervals_add(merging->intervals, profile, merging->profile, options.copies,
			      merging->type);
	if (!err && options.skipped_types)
		err = set_levels_aside(merging, profile, options, origin, error);
	if (merging->most_events && merging->events > merging->most_events)
		lose_timeline(merging);
	free(options.copies);
	profile_destroy(profile);
	return err;
}

int merging_finish(struct merging *merging, struct error *error)
{
	struct merge_options options = { .adds_only_values = true };
	int err = 0;

	table_each(slot, &merging->other_levels) {
		err = err ?: profile_merge(merging->profile, slot->pointer, &options, error);
		profile_destroy(slot->pointer);
	}
	table_free(&merging->other_levels);
	heaps_free(&merging->heaps);
	return err;
}
