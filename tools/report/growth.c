#include "tools/report/growth.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

// Unix microseconds.
struct period {
	int64_t first, last;
};

struct search {
	const struct profile *profile;
	VEC(struct period) periods;
	struct table periods_by_process, series_by_key;
	growth_list series;
};

static int64_t process_of(const struct profile *profile, uint32_t labels)
{
	const struct profile_label *label = profile_find_label(profile, labels, "process id");

	return label ? label->number : 0;
}

static struct period *period_of(struct search *search, int64_t process)
{
	if (!table_get(&search->periods_by_process, (uint64_t)process)) {
		vec_push(&search->periods, (struct period){ INT64_MAX, 0 });
		table_put(&search->periods_by_process, (uint64_t)process, search->periods.count);
	}
	return &search->periods
			.items[table_get(&search->periods_by_process, (uint64_t)process) - 1];
}

static void find_periods(struct search *search)
{
	vec_each(track, &search->profile->timeline.tracks) {
		struct period *period =
			period_of(search, process_of(search->profile, track->labels));

		for (struct track_cursor cursor = { 0 }; track_next(track, &cursor);)
			*period = (struct period){ MIN(period->first, cursor.event.time),
						   MAX(period->last, cursor.event.time) };
	}
}

static struct growth *series_of(struct search *search, int64_t process, uint32_t sample)
{
	const struct profile_sample *of = &search->profile->samples.items[sample];
	uint64_t key = (uint64_t)process << 32 | of->stack;

	if (!table_get(&search->series_by_key, key)) {
		vec_push(&search->series, (struct growth){ .stack = of->stack,
							   .labels = of->labels,
							   .process = process });
		table_put(&search->series_by_key, key, search->series.count);
	}
	return &search->series.items[table_get(&search->series_by_key, key) - 1];
}

static void add_track(struct search *search, const struct track *track)
{
	int64_t process = process_of(search->profile, track->labels);
	struct period period = *period_of(search, process);
	double window = (double)MAX(period.last - period.first, 1) / GROWTH_WINDOWS;

	for (struct track_cursor cursor = { 0 }; track_next(track, &cursor);) {
		struct growth *series = series_of(search, process, cursor.event.sample);
		double at = (double)(cursor.event.time - period.first) / window;

		series->live = (int64_t)((uint64_t)series->live + (uint64_t)cursor.event.weight);
		for (int i = (int)at; i < GROWTH_WINDOWS; i++)
			series->means[i] += (double)cursor.event.weight * MIN(i + 1 - at, 1);
	}
}

// A cache that has filled stops, a sawtooth falls, and a few samples prove nothing.
static bool keeps_growing(const struct growth *series, double interval)
{
	const double *means = series->means;
	const int last = GROWTH_WINDOWS - 1, third = last / 3;
	double growth = means[last] - means[0], falls = 0;

	for (int i = 0; i < last; i++)
		falls += MAX(means[i] - means[i + 1], 0);
	return growth > 2 * sqrt(interval * MAX(means[last], interval)) && falls < growth / 4 &&
	       means[last] - means[last - third] > growth / 10 &&
	       means[last - third] - means[third] > growth / 10 &&
	       (double)series->live > means[0] + growth / 2;
}

static int fastest_first(const void *left, const void *right)
{
	const struct growth *a = left, *b = right;

	return (a->per_second < b->per_second) - (a->per_second > b->per_second);
}

growth_list growth_find(const struct profile *profile, uint32_t type)
{
	const char *interval = profile_find_pair(profile, &profile->facts, "alloc interval");
	struct search search = { .profile = profile };
	growth_list found = { 0 };

	find_periods(&search);
	vec_each(track, &profile->timeline.tracks)
		if (track->types & 1u << type)
			add_track(&search, track);
	vec_each(series, &search.series) {
		const struct period *period = period_of(&search, series->process);
		double seconds = (double)(period->last - period->first) / 1e6;

		if (!keeps_growing(series, interval ? strtod(interval, NULL) : 1))
			continue;
		series->per_second = (series->means[GROWTH_WINDOWS - 1] - series->means[0]) /
				     (seconds * (GROWTH_WINDOWS - 1) / GROWTH_WINDOWS);
		vec_push(&found, *series);
	}
	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), fastest_first);
	vec_free(&search.periods);
	vec_free(&search.series);
	table_free(&search.periods_by_process);
	table_free(&search.series_by_key);
	return found;
}
