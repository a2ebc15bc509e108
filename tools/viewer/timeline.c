// A page's times are whole microseconds since the one in which the recording began.
#include "common/base/clock.h"
#include "tools/viewer/tables.h"

static void add_events(struct payload *payload, const struct profile *profile)
{
	struct column labels = { 0 }, types = { 0 }, ends = { 0 };
	struct column steps = { 0 }, samples = { 0 }, weights = { 0 };
	int64_t previous = profile->start / MICROSECOND;

	vec_each(track, &profile->timeline.tracks) {
		for (struct track_cursor cursor = { 0 }; track_next(track, &cursor);) {
			column_add(&steps, cursor.event.time - previous);
			column_add(&samples, cursor.event.sample);
			column_add(&weights, cursor.event.weight);
			previous = cursor.event.time;
		}
		column_add(&labels, track->labels);
		column_add(&types, (int32_t)track->types);
		column_add(&ends, (int64_t)steps.count);
	}
	payload_take(payload, "track.labels", &labels);
	payload_take(payload, "track.types", &types);
	payload_take(payload, "track.end", &ends);
	payload_take(payload, "event.step", &steps);
	payload_take(payload, "event.sample", &samples);
	payload_take(payload, "event.weight", &weights);
}

static void add_markers(struct payload *payload, const struct profile *profile)
{
	struct column names = { 0 }, labels = { 0 }, steps = { 0 }, durations = { 0 };
	int64_t previous = profile->start / MICROSECOND;

	vec_each(marker, &profile->markers) {
		int64_t start = marker->start / MICROSECOND;

		column_add_text(&names, payload, profile_text(profile, marker->name));
		column_add(&labels, marker->labels);
		column_add(&steps, start - previous);
		column_add(&durations, marker->end / MICROSECOND - start);
		previous = start;
	}
	payload_take(payload, "marker.name", &names);
	payload_take(payload, "marker.labels", &labels);
	payload_take(payload, "marker.step", &steps);
	payload_take(payload, "marker.duration", &durations);
}

static void add_counters(struct payload *payload, const struct profile *profile)
{
	struct column names = { 0 }, units = { 0 }, labels = { 0 }, ends = { 0 };
	struct column steps = { 0 }, values = { 0 };
	int64_t previous = profile->start / MICROSECOND;

	vec_each(counter, &profile->counters) {
		vec_each(point, &counter->points) {
			column_add(&steps, point->time / MICROSECOND - previous);
			column_add(&values, point->value);
			previous = point->time / MICROSECOND;
		}
		column_add_text(&names, payload, profile_text(profile, counter->name));
		column_add_text(&units, payload, profile_text(profile, counter->unit));
		column_add(&labels, counter->labels);
		column_add(&ends, (int64_t)steps.count);
	}
	payload_take(payload, "counter.name", &names);
	payload_take(payload, "counter.unit", &units);
	payload_take(payload, "counter.labels", &labels);
	payload_take(payload, "counter.end", &ends);
	payload_take(payload, "point.step", &steps);
	payload_take(payload, "point.value", &values);
}

static void add_clock(struct payload *payload, int64_t start)
{
	json_object *clock = json_set_object(payload->description, "clock");
	time_t second = start / SECOND;
	struct tm local = { 0 };

	localtime_r(&second, &local);
	json_set_number(clock, "second", second);
	json_set_number(clock, "nanosecond", start % SECOND);
	json_set_number(clock, "zone", local.tm_gmtoff);
}

void add_timeline(struct payload *payload, const struct profile *profile)
{
	json_set_number(payload->description, "clockOffset", profile->start % MICROSECOND);
	if (profile->start > 0)
		add_clock(payload, profile->start);
	add_events(payload, profile);
	add_markers(payload, profile);
	add_counters(payload, profile);
}
