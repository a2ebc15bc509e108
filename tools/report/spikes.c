#include "tools/report/spikes.h"

#include "common/base/compare.h"

#include <math.h>
#include <sys/param.h>

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

// The lower of two in the middle.
static int64_t median(int64_t *numbers, size_t count)
{
	qsort(numbers, count, sizeof(*numbers), compare_numbers);
	return numbers[(count - 1) / 2];
}

static int compare_spikes(const void *left, const void *right)
{
	const struct spike *a = left, *b = right;

	return COMPARE(b->excess, a->excess) ?: COMPARE(a->first, b->first);
}

// By how much a spike exceeds the usual cost, at least.
struct least_excess {
	double each;  // In each of its intervals, to be worth a look.
	double noise; // In one. That of a sum grows only with the root of their number.
};

// Spoils `costs`.
static struct least_excess least_excess(int64_t *costs, size_t count, int64_t usual,
					double sample_weight)
{
	int64_t highest = 0;

	for (size_t i = 0; i < count; i++) {
		highest = MAX(highest, costs[i] - usual);
		costs[i] = llabs(costs[i] - usual);
	}
	double by_spread = 5 * (double)median(costs, count);
	double weight = fabs(sample_weight);
	double by_chance = 4 * sqrt(weight * MAX((double)usual, weight));

	return (struct least_excess){ fmax(1, fmax((double)usual / 2, (double)highest / 10)),
				      fmax(by_spread, by_chance) };
}

// Adds the runs of intervals in [first, end) that each exceed the usual cost by `least.each`.
static void add_runs(struct spikes *spikes, const int64_t *totals, uint32_t first, uint32_t end,
		     struct least_excess least)
{
	for (uint32_t i = first; i < end; i++) {
		struct spike run = { .first = i };

		for (; i < end && (double)totals[i] - (double)spikes->usual >= least.each; i++)
			run.excess += (double)totals[i] - (double)spikes->usual;
		run.last = i - 1;
		if (i == run.first)
			continue;
		if (run.excess >= least.noise * sqrt(i - run.first))
			vec_push(&spikes->list, run);
		else if (least.each < least.noise) // A part of it may stand out by itself.
			add_runs(spikes, totals, run.first, i,
				 (struct least_excess){ least.noise, least.noise });
	}
}

struct spikes spikes_find(const struct time_axis *axis, const int64_t *totals)
{
	int64_t *costs = xcalloc(axis->count, sizeof(*costs));
	struct spikes spikes = { 0 };
	size_t count = 0;

	for (uint32_t i = 0; i < axis->count; i++)
		if (axis->is_recorded[i])
			costs[count++] = MAX(totals[i], 0);
	spikes.usual = count ? median(costs, count) : 0;
	spikes.has_enough = count >= LEAST_INTERVALS_FOR_SPIKES;
	if (spikes.has_enough)
		add_runs(&spikes, totals, 0, axis->count,
			 least_excess(costs, count, spikes.usual, axis->sample_weight));
	free(costs);
	if (spikes.list.count)
		qsort(spikes.list.items, spikes.list.count, sizeof(struct spike), compare_spikes);
	return spikes;
}
