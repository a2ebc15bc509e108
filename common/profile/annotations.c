// What the timeline shows beside the samples: markers and counters.
#include "common/base/clock.h"
#include "common/profile/profile.h"

#include <sys/param.h>
#include <xxhash.h>

void profile_add_marker(struct profile *profile, const struct profile_marker *marker)
{
	struct profile_marker added = *marker;

	added.start = MAX(added.start, 0);
	added.end = MAX(added.end, added.start);
	vec_push(&profile->markers, added);
}

uint32_t profile_counter(struct profile *profile, uint32_t name, uint32_t unit, uint32_t labels)
{
	uint32_t fields[] = { name, unit, labels };
	uint64_t key = XXH3_64bits(fields, sizeof(fields));

	for (uint64_t number; (number = table_get(&profile->index.counters, key)); key++) {
		const struct profile_counter *known = &profile->counters.items[number - 1];

		if (known->name == name && known->unit == unit && known->labels == labels)
			return (uint32_t)(number - 1);
	}
	vec_push(&profile->counters,
		 (struct profile_counter){ .name = name, .unit = unit, .labels = labels });
	table_put(&profile->index.counters, key, profile->counters.count);
	return (uint32_t)(profile->counters.count - 1);
}

void profile_insert_points(struct profile *profile, uint32_t counter,
			   const struct counter_point *points, size_t count)
{
	struct profile_counter *into = &profile->counters.items[counter];
	size_t old = into->points.count;

	profile->point_capacity -= into->points.capacity;
	vec_reserve(&into->points, count);
	profile->point_capacity += into->points.capacity;
	into->points.count += count;
	for (struct counter_point *all = into->points.items; count;) {
		size_t last = old + count - 1;

		all[last] = old && all[old - 1].time > points[count - 1].time ? all[--old]
									      : points[--count];
	}
}

void profile_add_point(struct profile *profile, uint32_t counter, struct counter_point point)
{
	const struct profile_counter *into = &profile->counters.items[counter];
	int64_t earliest = into->points.count ? into->points.items[into->points.count - 1].time : 0;

	point.time = MAX(point.time / MICROSECOND * MICROSECOND, earliest);
	profile_insert_points(profile, counter, &point, 1);
}
