#include "common/profile/timeline.h"

#include "common/profile/varint.h"

struct track *timeline_track(struct timeline *timeline, uint32_t labels, uint32_t types)
{
	uint64_t key = (uint64_t)labels << 32 | types;
	uint64_t number = table_get(&timeline->index, key);

	if (!number) {
		vec_push(&timeline->tracks, (struct track){ .labels = labels, .types = types });
		timeline->types |= types;
		number = timeline->tracks.count;
		table_put(&timeline->index, key, number);
	}
	return &timeline->tracks.items[number - 1];
}

void timeline_add(struct timeline *timeline, struct track *track, const struct event *event)
{
	timeline->packed_capacity -= track->packed.capacity;
	vec_reserve(&track->packed, 3 * VARINT_MAX_SIZE);
	timeline->packed_capacity += track->packed.capacity;

	uint8_t *to = track->packed.items + track->packed.count;

	to = varint_put(to, delta_between(track->last.time, event->time));
	to = varint_put(to, delta_between(track->last.weight, event->weight));
	to = varint_put(to, event->sample);
	track->packed.count = (size_t)(to - track->packed.items);
	track->last = *event;
	timeline->event_count++;
}

void timeline_free(struct timeline *timeline)
{
	vec_each(track, &timeline->tracks)
		vec_free(&track->packed);
	vec_free(&timeline->tracks);
	table_free(&timeline->index);
	*timeline = (struct timeline){ 0 };
}

bool track_next(const struct track *track, struct track_cursor *cursor)
{
	if (cursor->offset == track->packed.count)
		return false;
	const uint8_t *at = track->packed.items + cursor->offset;
	const uint8_t *end = track->packed.items + track->packed.count;
	uint64_t time, weight, sample;

	varint_get(&at, end, &time);
	varint_get(&at, end, &weight);
	varint_get(&at, end, &sample);
	cursor->event.time = delta_apply(cursor->event.time, time);
	cursor->event.weight = delta_apply(cursor->event.weight, weight);
	cursor->event.sample = (uint32_t)sample;
	cursor->offset = (size_t)(at - track->packed.items);
	return true;
}
