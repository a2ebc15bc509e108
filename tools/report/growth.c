#include "tools/report/growth.h"

#include "common/base/compare.h"

#include <math.h>
#include <sys/param.h>

#define EXIT_TIME 100000 // Microseconds from a teardown's last free to the process's end.

// The part of a life that is judged, in Unix microseconds.
struct growth_window {
	int64_t first, last;
	int64_t last_change; // Later changes are the teardown's.
};

// One stack's samples differ in their labels, such as the class.
struct growth_share {
	size_t series; // Its index plus one.
	int64_t live;
};

struct growth_search {
	const struct lives *lives;
	struct growth_window *periods; // For each life.
	struct table series_by_key;
	growth_list series;
	struct growth_share *shares; // For each sample.
};

// A teardown is a fall of the whole heap that starts in the second half of a life and ends with it.
static struct growth_window period_of(const struct life *life)
{
	const struct counter_point *totals = life->totals.items;
	struct growth_window whole = { life->first, life->last, INT64_MAX };
	int64_t duration = life->last - life->first;

	if (!life->has_ended || !life->totals.count)
		return whole;
	size_t final = life->totals.count - 1, first = final, high = final;
	int64_t peak = totals[final].value;

	while (first && totals[first].time > life->last - duration / 2)
		first--;
	for (size_t i = first; i < final; i++)
		peak = MAX(peak, totals[i].value);
	double tenth = ((double)peak - (double)totals[final].value) / 10;

	while (high > first && (double)totals[high].value < (double)peak - tenth)
		high--;
	size_t low = high;

	while (low < final && (double)totals[low].value > (double)totals[final].value + tenth)
		low++;
	if (high == final || life->last - totals[low].time > duration / 10 + EXIT_TIME)
		return whole;
	while (high > first && totals[high - 1].value > totals[high].value)
		high--;
	return (struct growth_window){ life->first, totals[high + 1].time, totals[high].time };
}

static struct growth *series_of(struct growth_search *search, uint32_t life, uint32_t sample)
{
	const struct profile_sample *of = &search->lives->profile->samples.items[sample];
	uint64_t key = (uint64_t)life << 32 | of->stack;

	if (!table_get(&search->series_by_key, key)) {
		vec_push(&search->series,
			 (struct growth){ .stack = of->stack, .labels = of->labels, .life = life });
		table_put(&search->series_by_key, key, search->series.count);
	}
	return &search->series.items[table_get(&search->series_by_key, key) - 1];
}

// A later part that states the live heap afresh takes over from this one.
static void add_change(struct growth_search *search, const struct life_part *part,
		       struct event change)
{
	// A file that was merged from several takes an ended process's heap away some time later.
	if (change.time > search->lives->list.items[part->life].last + SAME_MOMENT)
		return;
	struct growth_window period = search->periods[part->life];
	struct growth *series = series_of(search, part->life, change.sample);
	bool is_late = change.time > period.last_change;
	bool is_replaced = part->until && part->until <= period.last_change;
	double window = (double)MAX(period.last - period.first, 1) / GROWTH_WINDOWS;
	double from = (double)MAX(change.time - period.first, 0) / window;
	double to = is_replaced ? (double)(part->until - period.first) / window : GROWTH_WINDOWS;

	if (!is_late && !is_replaced) {
		series->live += change.weight;
		search->shares[change.sample].series = (size_t)(series - search->series.items) + 1;
		search->shares[change.sample].live += change.weight;
	}
	if (!part->until)
		series->final += change.weight;
	for (int i = (int)MIN(from, GROWTH_WINDOWS); !is_late && i < MIN(to, GROWTH_WINDOWS); i++)
		series->means[i] += (double)change.weight * MAX(MIN(i + 1, to) - MAX(i, from), 0);
}

static void choose_labels(struct growth_search *search)
{
	const struct profile *profile = search->lives->profile;
	int64_t *most = xcalloc(search->series.count + 1, sizeof(*most));

	for (size_t i = 0; search->series.items && i < profile->samples.count; i++) {
		struct growth_share share = search->shares[i];

		if (share.live <= most[share.series])
			continue;
		most[share.series] = share.live;
		search->series.items[share.series - 1].labels = profile->samples.items[i].labels;
	}
	free(most);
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

	return COMPARE(b->per_second, a->per_second);
}

growth_list growth_find(const struct lives *lives)
{
	struct growth_search search = {
		.lives = lives,
		.periods = xcalloc(lives->list.count, sizeof(struct growth_window)),
		.shares = xcalloc(lives->profile->samples.count, sizeof(struct growth_share)),
	};
	growth_list found = { 0 };

	for (size_t i = 0; i < lives->list.count; i++)
		search.periods[i] = period_of(&lives->list.items[i]);
	vec_each(track, &lives->profile->timeline.tracks) {
		const struct life_part *part = lives_part(lives, track->labels);

		for (struct track_cursor cursor = { 0 }; part && track_next(track, &cursor);)
			add_change(&search, part, cursor.event);
	}
	choose_labels(&search);
	vec_each(series, &search.series) {
		const struct growth_window *period = &search.periods[series->life];
		double seconds = (double)MAX(period->last - period->first, 1) / 1e6;

		series->live = MAX(series->live, series->final);
		if (!keeps_growing(series, lives->list.items[series->life].interval))
			continue;
		series->per_second = (series->means[GROWTH_WINDOWS - 1] - series->means[0]) /
				     (seconds * (GROWTH_WINDOWS - 1) / GROWTH_WINDOWS);
		vec_push(&found, *series);
	}
	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), fastest_first);
	free(search.periods);
	free(search.shares);
	vec_free(&search.series);
	table_free(&search.series_by_key);
	return found;
}
