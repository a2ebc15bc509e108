// day PROFILE FOLDER START [MINUTES SLOWDOWN]
// Fills the folder with one-minute files from START, in Unix seconds: a day's, or as many as is
// said. Each repeats the profile's samples and counters until its minute is full, SLOWDOWN
// times as far apart as they were. With MINUTES, one sample of CPU time in 100 also gets one more
// frame by chance, since a real recording keeps finding new stacks.
#include "common/profile/period_name.h"
#include "common/profile/read/read.h"
#include "tests/programs/measure.h"
#include "tests/unit/made_up.h"

#include <fcntl.h>

#define MINUTE (60 * SECOND)

static int64_t slowdown = 1;
static bool varies;
static uint64_t chance;

static struct profile *decode(struct bytes bytes)
{
	struct read_result result;
	struct error error;

	CHECK(!profile_read(bytes, &(struct read_options){ .keep_timeline = true }, &result,
			    &error));
	return result.profile;
}

static void repeat(struct profile *minute, const struct profile *source, int64_t start)
{
	vec_each(track, &source->timeline.tracks) {
		for (struct track_cursor cursor = { 0 }; track_next(track, &cursor);) {
			struct profile_sample sample = source->samples.items[cursor.event.sample];
			int64_t time = start +
				       (cursor.event.time * MICROSECOND - source->start) * slowdown;

			if (varies && track->types & 1 && !random_below(&chance, 100))
				sample.stack = profile_stack(
					minute, sample.stack,
					1 + (uint32_t)random_below(&chance,
								   source->locations.count - 1));
			if (time >= minute->start && time < minute->end)
				profile_add_event(minute, time, sample.stack, sample.labels,
						  track->types, cursor.event.weight);
		}
	}
	for (uint32_t i = 0; i < source->counters.count; i++) {
		vec_each(point, &source->counters.items[i].points) {
			int64_t time = start + (point->time - source->start) * slowdown;

			if (time < minute->end)
				profile_add_point(minute, i,
						  (struct counter_point){ time, point->value });
		}
	}
}

static void write_minute(struct bytes bytes, const struct profile *source, const char *folder,
			 int64_t start)
{
	struct profile *minute = decode(bytes); // For its tables, which are the source's.
	struct period period = { start, start + MINUTE - 1, 0 };
	struct timeline own = profile_take_timeline(minute);

	timeline_free(&own);
	minute->markers.count = 0;
	vec_each(counter, &minute->counters)
		counter->points.count = 0;
	profile_set_span(minute, period.start, period.end);
	for (; start < period.end; start += (source->end - source->start) * slowdown)
		repeat(minute, source, start);
	struct bytes encoded = store_encode(minute);
	char *path = xasprintf("%s/%s", folder, period_name(period).text);
	FILE *out = fopen(path, "w");

	CHECK(out && fwrite(encoded.data, encoded.size, 1, out) && !fclose(out));
	free(path);
	free(encoded.data);
	profile_destroy(minute);
}

int main(int argc, char **argv)
{
	struct error error;
	struct bytes bytes;

	CHECK((argc == 4 || argc == 6) &&
	      !profile_load_bytes(open(argv[1], O_RDONLY), &bytes, &error));
	struct profile *source = decode(bytes);
	int64_t minutes = argc == 6 ? atoll(argv[4]) : 1440;

	varies = argc == 6;
	slowdown = argc == 6 ? atoll(argv[5]) : 1;
	for (int64_t minute = 0; minute < minutes; minute++)
		write_minute(bytes, source, argv[2], atoll(argv[3]) * SECOND + minute * MINUTE);
	profile_destroy(source);
	free(bytes.data);
	return 0;
}
