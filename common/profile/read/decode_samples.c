#include "common/profile/read/decode_samples.h"

#include "common/base/clock.h"
#include "common/profile/varint.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

uint32_t decoder_stack(struct decoder *decoder, const uint64_t *ids, size_t count)
{
	bool has_kept_caller = false; // Like pprof, never drop all of a stack.
	uint32_t stack = 0;

	decoder->status = reading_check_depth(decoder->reading, count);
	for (size_t i = count; i-- && !decoder->status;) {
		uint32_t location = id_map_get(&decoder->locations, ids[i]);
		enum cut cut = (enum cut)table_get(&decoder->cuts, ids[i]);

		if (cut == CUT_BEFORE && has_kept_caller)
			break;
		if (location)
			stack = reading_stack(decoder->reading, stack, location);
		else
			decoder_damaged(decoder,
					"it refers to location %" PRIu64 ", which it lacks",
					ids[i]);
		if (cut == CUT_AFTER && has_kept_caller)
			break;
		has_kept_caller |= cut == CUT_NOWHERE;
	}
	return stack;
}

void decoder_add_values(struct decoder *decoder, uint32_t sample, const int64_t *values)
{
	struct profile *profile = decoder->profile;

	if (decoder->version)
		vec_push(&decoder->samples, sample);
	for (uint32_t type = 0; type < profile->type_count; type++) {
		if (decoder->reading->by_time)
			decoder->untimed[type] += (uint64_t)values[type];
		else if (values[type] || !type) // Even a sample of zeros must count as updated.
			profile_add_value(profile, sample, type, values[type]);
	}
}

void decode_sample(struct decoder *decoder, const struct field *field)
{
	const Pprof__Sample *message = field->message;
	struct profile *profile = decoder->profile;

	if (message->n_value != profile->type_count || !message->n_value) {
		decoder_damaged(decoder, "a sample has %zu values for %" PRIu32 " sample types",
				message->n_value, profile->type_count);
		return;
	}
	uint32_t stack = decoder_stack(decoder, message->location_id, message->n_location_id);
	uint32_t labels = decoder_labels(decoder, message->label, message->n_label);

	decoder_add_values(
		decoder, profile_sample(profile, stack, decoder_sums_labels(decoder) ? 0 : labels),
		message->value);
}

static bool are_durations(const struct profile *profile, uint32_t types)
{
	each_type(type, types)
		if (strcmp(profile_type_unit(profile, type), "nanoseconds") != 0)
			return false;
	return true;
}

// Adds the part of the event that is in the range to its sample. False when there is none.
static bool select_event(struct decoder *decoder, uint32_t types, struct event *event)
{
	struct time_range range = decoder->reading->range;
	int64_t time = event->time * MICROSECOND;
	bool inside = time >= range.from && time < range.to;

	each_type(type, types)
		decoder->untimed[type] -= (uint64_t)event->weight;
	if (types & decoder->level_types) { // Whatever came before is alive at the range's start.
		inside = time < range.to;
		event->time = MAX(time, range.from) / MICROSECOND;
	} else if (event->weight > LONGEST_WHOLE_SAMPLE && are_durations(decoder->profile, types)) {
		int64_t begin = MAX(time - event->weight, range.from), end = MIN(time, range.to);

		inside = begin < end;
		event->weight = inside ? end - begin : 0;
		event->time = MAX(end, 0) / MICROSECOND;
	}
	each_type(type, inside ? types : 0)
		profile_add_value(decoder->profile, event->sample, type, event->weight);
	return inside;
}

struct varint_column {
	const uint8_t *at, *end;
};

static struct varint_column column_start(ProtobufCBinaryData bytes)
{
	return (struct varint_column){ bytes.data,
				       bytes.len ? bytes.data + bytes.len : bytes.data };
}

void decode_run(struct decoder *decoder, const struct field *field)
{
	const Pprof__Run *run = field->message;
	const struct reading *reading = decoder->reading;
	struct profile *profile = decoder->profile;
	struct varint_column times = column_start(run->times), samples = column_start(run->samples),
			     weights = column_start(run->weights);
	int64_t time = run->origin, weight = 0;
	struct track *track = NULL;

	if (!reading->keep_timeline && !reading->by_time && decoder->finished)
		return;
	decoder->level_types = reading->by_time ? profile_level_types(profile) : 0;
	if (!run->types || run->types & ~profile_all_types(profile))
		decoder_damaged(decoder, "its timeline refers to a sample type that it lacks");
	while (times.at != times.end && !decoder->status) {
		uint64_t time_delta, number, weight_delta;

		if (!varint_get(&times.at, times.end, &time_delta) ||
		    !varint_get(&samples.at, samples.end, &number) ||
		    !varint_get(&weights.at, weights.end, &weight_delta)) {
			decoder_damaged(decoder, "a column of its timeline ends early");
			return;
		}
		time = delta_apply((int64_t)((uint64_t)time + (uint64_t)run->step), time_delta);
		weight = delta_apply(weight, weight_delta);
		number += run->first_sample;
		if (time < 0 || time > INT64_MAX / MICROSECOND ||
		    number >= decoder->samples.count) {
			decoder_damaged(decoder, "its timeline has an impossible time or sample");
			return;
		}
		struct event event = { time, weight, decoder->samples.items[number] };
		uint32_t labels = profile->samples.items[event.sample].labels;

		decoder->first_event = MIN(decoder->first_event ?: INT64_MAX, time * MICROSECOND);
		decoder->last_event = MAX(decoder->last_event, time * MICROSECOND);
		if ((reading->by_time && !select_event(decoder, run->types, &event)) ||
		    !reading->keep_timeline)
			continue;
		if (!track || track->labels != labels)
			track = timeline_track(&profile->timeline, labels, run->types);
		timeline_add(&profile->timeline, track, &event);
	}
	if (samples.at != samples.end || weights.at != weights.end)
		decoder_damaged(decoder, "a column of its timeline ends early");
}
