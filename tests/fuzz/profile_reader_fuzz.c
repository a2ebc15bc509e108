// Any bytes are refused, or give a profile that can be reported on, merged, written and read again.
#include "common/merge/merge.h"
#include "common/profile/read/read.h"
#include "tools/export/export.h"
#include "tools/input/intervals.h"
#include "tools/report/groups.h"
#include "tools/report/hottest.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void report(const struct profile *profile)
{
	static FILE *nowhere;
	struct groups groups;
	struct frames frames;

	nowhere = nowhere ?: fopen("/dev/null", "w");
	print_hottest(nowhere, profile, 0, 10);
	folded_exporter.write(nowhere, profile);
	html_exporter.write(nowhere, profile);
	frames_by_function(&frames, profile);
	groups_by_stack(&groups, &frames, 0);
	groups_free(&groups);
	frames_free(&frames);
}

static void split_by_time(const struct profile *profile, struct time_range range)
{
	struct intervals *intervals = intervals_create(0, 0, range);
	uint32_t *copies = xcalloc(profile->samples.count, sizeof(*copies));
	struct profile *merged = profile_copy(
		profile, &(struct merge_options){
				 .drop_callers = true, .drop_timeline = true, .copies = copies });
	struct time_axis axis = { 0 };
	portions parts = { 0 };
	struct error error;
	int64_t sum = 0;

	intervals_add(intervals, profile, merged, copies, profile_type_name(merged, 0));
	int err = intervals_finish(intervals, merged, 0, &axis, &parts, &error);

	vec_each(part, &parts) {
		assert(part->interval < axis.count || part->interval == NO_INTERVAL);
		sum += part->value;
	}
	assert(err || sum == type_total(merged, 0));
	vec_free(&parts);
	free(axis.is_recorded);
	free(copies);
	profile_destroy(merged);
	intervals_destroy(intervals);
}

static void merge_and_store(const struct profile *profile)
{
	struct profile *merged = profile_create();
	struct read_result again;
	struct error error;

	for (int i = 0; i < 2; i++)
		profile_merge(merged, profile, &(struct merge_options){ 0 }, &error);
	struct bytes file = store_encode(merged);
	int err =
		profile_read(file, &(struct read_options){ .keep_timeline = true }, &again, &error);

	assert(!err && type_total(again.profile, 0) == type_total(merged, 0));
	profile_destroy(again.profile);
	profile_destroy(merged);
	free(file.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int64_t seeds_start = INT64_C(1800000000000000000);
	struct time_range range = { seeds_start + 1000000, seeds_start + 3000000 };
	struct read_options options[] = { { .keep_timeline = true },
					  { .keep_timeline = true, .range = &range } };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		struct read_result result;
		struct error error;

		profile_read((struct bytes){ (uint8_t *)data, size }, &options[i], &result, &error);
		if (!result.profile)
			continue;
		report(result.profile);
		split_by_time(result.profile, options[i].range ? range : ALL_TIME);
		merge_and_store(result.profile);
		profile_destroy(result.profile);
	}
	return 0;
}
