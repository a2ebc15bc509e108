#include "tools/input/intervals.h"

#include "common/base/clock.h"
#include "tools/cli/units.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#define USUAL_COUNT 40
#define MOST_INTERVALS 100000
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

// clang-format off
static const int64_t round_lengths[] = {
	10 * MILLISECOND, 20 * MILLISECOND, 50 * MILLISECOND,
	100 * MILLISECOND, 200 * MILLISECOND, 500 * MILLISECOND,
	SECOND, 2 * SECOND, 5 * SECOND, 10 * SECOND, 30 * SECOND,
	MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE,
	HOUR, 2 * HOUR, 6 * HOUR, 12 * HOUR,
	DAY, 2 * DAY, 10 * DAY, 50 * DAY, 500 * DAY, 5000 * DAY,
};
// clang-format on

// Time is kept in steps, which are counted from the origin. Every length that the intervals may yet
// get is a whole number of steps.
struct cell {
	int64_t first, last; // They differ for a sample of which only its file's span is known.
	uint32_t sample, type;
	int64_t value;
};

struct intervals {
	int64_t given_length, zero;
	struct time_range range;

	int64_t origin, length, step;
	struct time_range span; // Both ends are inside. `from` is 0 until a file has times.
	VEC(struct cell) cells;
	struct table index;    // Of the cells.
	struct table recorded; // The steps that some file covers.
	double weights[PROFILE_MAX_TYPES], events[PROFILE_MAX_TYPES];
};

struct intervals *intervals_create(int64_t length, int64_t zero, struct time_range range)
{
	struct intervals *intervals = xcalloc(1, sizeof(*intervals));

	*intervals = (struct intervals){ .given_length = length, .zero = zero, .range = range };
	return intervals;
}

void intervals_clear(struct intervals *intervals)
{
	vec_free(&intervals->cells);
	table_free(&intervals->index);
	table_free(&intervals->recorded);
	*intervals = (struct intervals){ .given_length = intervals->given_length,
					 .zero = intervals->zero,
					 .range = intervals->range };
}

void intervals_destroy(struct intervals *intervals)
{
	if (intervals)
		intervals_clear(intervals);
	free(intervals);
}

static int64_t divide_down(__int128 number, int64_t divisor)
{
	int64_t narrow = (int64_t)number; // Dividing that is much quicker.

	if (narrow == number)
		return narrow / divisor - (narrow % divisor < 0);
	return (int64_t)(number / divisor - (number % divisor < 0));
}

// The number of the stretch of `length` that holds `time`, and the other way round.
static int64_t number_at(const struct intervals *intervals, int64_t time, int64_t length)
{
	return divide_down((__int128)time - intervals->origin, length);
}

static int64_t cut_to_time(__int128 time)
{
	return (int64_t)MAX(MIN(time, INT64_MAX), 0);
}

static int64_t start_of(const struct intervals *intervals, int64_t number, int64_t length)
{
	return cut_to_time((__int128)number * length + intervals->origin);
}

static int64_t count_intervals(const struct intervals *intervals, int64_t length)
{
	return number_at(intervals, intervals->span.to, length) -
	       number_at(intervals, intervals->span.from, length) + 1;
}

static void add_cell(struct intervals *intervals, struct cell cell)
{
	uint64_t hash = XXH3_64bits(&cell, offsetof(struct cell, value));
	uint64_t number = table_get(&intervals->index, hash);

	if (number) {
		intervals->cells.items[number - 1].value += cell.value;
	} else if (cell.value) {
		vec_push(&intervals->cells, cell);
		table_put(&intervals->index, hash, intervals->cells.count);
	}
}

static void join_steps(struct intervals *intervals, int64_t factor)
{
	struct table recorded = { 0 };
	size_t count = intervals->cells.count;

	table_each(slot, &intervals->recorded)
		table_put(&recorded, (uint64_t)divide_down((int64_t)slot->key, factor), true);
	table_free(&intervals->recorded);
	intervals->recorded = recorded;
	table_clear(&intervals->index);
	intervals->cells.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct cell cell = intervals->cells.items[i];

		cell.first = divide_down(cell.first, factor);
		cell.last = divide_down(cell.last, factor);
		add_cell(intervals, cell);
	}
}

static int64_t common_divisor(int64_t a, int64_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

static void choose_length(struct intervals *intervals)
{
	size_t chosen = ARRAY_SIZE(round_lengths) - 1;
	int64_t step = round_lengths[chosen];

	// A recording that runs a moment over a round time should not get half as many.
	while (chosen && count_intervals(intervals, round_lengths[chosen - 1]) <= USUAL_COUNT + 1)
		step = common_divisor(step, round_lengths[--chosen]);
	if (intervals->step && step > intervals->step)
		join_steps(intervals, step / intervals->step);
	intervals->length = round_lengths[chosen];
	intervals->step = step;
}

// So that hours and days begin where they do on the local clock.
static int64_t local_origin(int64_t time)
{
	time_t seconds = time / SECOND;
	struct tm local = { 0 };

	localtime_r(&seconds, &local);
	return -local.tm_gmtoff * SECOND;
}

static void widen(struct intervals *intervals, struct time_range span)
{
	if (!intervals->span.from) {
		intervals->origin = intervals->zero ?: local_origin(span.from);
		intervals->length = intervals->step = intervals->given_length;
		intervals->span = span;
	}
	intervals->span.from = MIN(intervals->span.from, span.from);
	intervals->span.to = MAX(intervals->span.to, span.to);
	if (!intervals->given_length)
		choose_length(intervals);
}

// One file that is being added.
struct source {
	struct intervals *intervals;
	const struct profile *file;
	const uint32_t *copies;
	int64_t first, last; // Its steps.
};

// As with --from and --to, what lies just outside its file's span counts as inside.
static int64_t step_at(const struct source *source, int64_t time)
{
	if (source->first == source->last)
		return source->first;
	int64_t step = number_at(source->intervals, time, source->intervals->step);

	return MAX(MIN(step, source->last), source->first);
}

// What is left of a long sample at an edge of the selection is still spread over its time.
static bool is_long(const struct source *source, int64_t end, int64_t weight)
{
	struct time_range range = source->intervals->range;

	if (weight <= 0 || weight > LONGEST_WHOLE_SAMPLE)
		return weight > 0;
	return end > range.to - MICROSECOND ||
	       (end - weight <= range.from && end - weight + MICROSECOND > range.from);
}

static void spread(const struct source *source, struct cell cell, int64_t end)
{
	struct intervals *intervals = source->intervals;
	int64_t begin = end - cell.value, last = step_at(source, end);

	for (int64_t step = step_at(source, begin); step <= last; step++) {
		int64_t edge = step < last ? start_of(intervals, step + 1, intervals->step) : end;

		add_cell(intervals,
			 (struct cell){ step, step, cell.sample, cell.type, edge - begin });
		begin = edge;
	}
}

// A damaged file's events may claim more than their sample has, and then sums could overflow.
static bool take_weight(int64_t *left, int64_t weight)
{
	bool fits = weight >= MIN(*left, 0) && weight <= MAX(*left, 0);

	*left -= fits ? weight : 0;
	return fits;
}

static void add_type(const struct source *source, uint32_t type, uint32_t merged_type)
{
	struct intervals *intervals = source->intervals;
	const struct profile *file = source->file;
	bool is_duration = !strcmp(profile_type_unit(file, type), "nanoseconds");
	int64_t *left = xcalloc(file->samples.count, sizeof(*left));
	bool is_one_step = source->first == source->last;

	for (size_t i = 0; i < file->samples.count; i++)
		left[i] = file->types[type].values.items[i];
	vec_each(track, &file->timeline.tracks)
		for (struct track_cursor at = { 0 };
		     track->types & 1u << type && track_next(track, &at);) {
			int64_t time = at.event.time * MICROSECOND, weight = at.event.weight;
			int64_t step = step_at(source, time);
			uint32_t copy = source->copies[at.event.sample];
			struct cell cell = { step, step, copy - 1, merged_type, weight };

			if (!copy || !take_weight(&left[at.event.sample], weight))
				continue;
			if (is_duration && is_long(source, time, weight)) {
				if (!is_one_step)
					spread(source, cell, time);
				continue;
			}
			if (!is_one_step)
				add_cell(intervals, cell);
			intervals->weights[merged_type] += (double)weight;
			intervals->events[merged_type]++;
		}
	// In a folder most files lie within one step, which then gets each sample whole.
	const int64_t *rest = is_one_step ? file->types[type].values.items : left;

	for (size_t i = 0; i < file->samples.count; i++)
		if (source->copies[i] && rest[i])
			add_cell(intervals,
				 (struct cell){ source->first, source->last, source->copies[i] - 1,
						merged_type, rest[i] });
	free(left);
}

// Of the file's types, those that the report may come to show.
static uint32_t types_to_keep(const struct profile *file, const struct profile *merged,
			      const char *wanted)
{
	int type = profile_find_type(
		file, wanted ?: profile_type_name(merged, profile_default_type(merged)));

	return type < 0 ? profile_all_types(file) : 1u << type;
}

void intervals_add(struct intervals *intervals, const struct profile *file, struct profile *merged,
		   const uint32_t *copies, const char *wanted)
{
	struct time_range span = { file->start, MAX(file->start, file->end - 1) };

	if (file->start <= 0)
		return;
	widen(intervals, span);
	if (count_intervals(intervals, intervals->length) > MOST_INTERVALS)
		return;
	struct source source = { intervals, file, copies,
				 number_at(intervals, span.from, intervals->step),
				 number_at(intervals, span.to, intervals->step) };

	for (int64_t step = source.first; step <= source.last; step++)
		table_put(&intervals->recorded, (uint64_t)step, true);
	each_type(type, types_to_keep(file, merged, wanted) & ~profile_level_types(file))
		add_type(&source, type,
			 profile_add_type(merged, profile_type_name(file, type),
					  profile_type_unit(file, type)));
}

// `factor` steps make an interval, and `first` is the number of the axis's first.
static bool list_portions(const struct intervals *intervals, const struct profile *merged,
			  uint32_t type, int64_t factor, int64_t first, portions *ret)
{
	int64_t *placed = xcalloc(merged->samples.count, sizeof(*placed));

	vec_each(cell, &intervals->cells) {
		int64_t number = divide_down(cell->first, factor);

		if (cell->type != type || number != divide_down(cell->last, factor))
			continue;
		vec_push(ret,
			 (struct portion){ cell->sample, (uint32_t)(number - first), cell->value });
		placed[cell->sample] += cell->value;
	}
	bool has_placed = ret->count;

	for (uint32_t i = 0; i < merged->samples.count; i++) {
		int64_t rest = merged->types[type].values.items[i] - placed[i];

		if (rest)
			vec_push(ret, (struct portion){ i, NO_INTERVAL, rest });
	}
	free(placed);
	return has_placed;
}

int intervals_finish(const struct intervals *intervals, const struct profile *merged, uint32_t type,
		     struct time_axis *axis, portions *ret, struct error *error)
{
	const char *name = profile_type_name(merged, type);
	int64_t length = intervals->length;

	if (profile_level_types(merged) & 1u << type)
		return fail(
			error, EINVAL,
			"--by time: %.100s is what is alive at one moment, so no interval has a share of it; use --type alloc_space, or 'ringside leaks' for what grows",
			name);
	if (!intervals->span.from)
		return fail(
			error, EINVAL,
			"--by time: the input holds no times; ringside's own recordings do, and folded stacks never");
	int64_t count = count_intervals(intervals, length), factor = length / intervals->step;
	int64_t first = number_at(intervals, intervals->span.from, length);

	if (count > MOST_INTERVALS)
		return fail(
			error, E2BIG,
			"--interval: %s makes %s intervals, and the limit is %s; choose a longer one, or a range with --from and --to",
			format_duration(length).text, format_count(count).text,
			format_count(MOST_INTERVALS).text);
	*axis = (struct time_axis){
		.start = intervals->span.from -
			 (int64_t)((__int128)intervals->span.from - intervals->origin -
				   (__int128)first * length),
		.length = length,
		.count = (uint32_t)count,
		.is_recorded = xcalloc((size_t)count, sizeof(bool)),
		.range = intervals->range,
		.zero = intervals->zero,
		.sample_weight = intervals->weights[type] / MAX(intervals->events[type], 1),
	};
	// Short threads get lighter samples, but time that none saw still comes in whole periods.
	if (merged->types[type].name == merged->period_type)
		axis->sample_weight = MAX(axis->sample_weight, (double)merged->period);
	table_each(slot, &intervals->recorded)
		axis->is_recorded[divide_down((int64_t)slot->key, factor) - first] = true;
	if (list_portions(intervals, merged, type, factor, first, ret) || !ret->count)
		return 0;
	return fail(
		error, EINVAL,
		"--by time: the %.100s samples have no times of their own, as in other tools' profiles; such a file counts only in an --interval that holds all of it",
		name);
}

struct time_range time_axis_range(const struct time_axis *axis, uint32_t first, uint32_t last)
{
	__int128 start = axis->start;
	int64_t from = cut_to_time(start + (__int128)first * axis->length);
	int64_t to = cut_to_time(start + ((__int128)last + 1) * axis->length);

	return (struct time_range){ MAX(from, axis->range.from), MIN(to, axis->range.to) };
}
