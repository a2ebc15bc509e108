// day PROFILE FOLDER START
// Fills the folder with a day of one-minute files from START, in Unix seconds. Each repeats the
// profile's samples until its minute is full.
#include "common/profile/period_name.h"
#include "common/profile/read/read.h"
#include "tests/programs/measure.h"

#include <fcntl.h>
#include <string.h>

#define MINUTE (60 * SECOND)

static struct profile *decode(struct bytes bytes, bool keep_timeline)
{
	struct read_result result;
	struct error error;

	CHECK(!profile_read(bytes, &(struct read_options){ .keep_timeline = keep_timeline },
			    &result, &error));
	return result.profile;
}

static void repeat(struct profile *minute, const struct profile *source, int64_t start)
{
	vec_each(track, &source->timeline.tracks) {
		for (struct track_cursor cursor = { 0 }; track_next(track, &cursor);) {
			struct profile_sample sample = source->samples.items[cursor.event.sample];
			int64_t time = start + cursor.event.time * MICROSECOND - source->start;

			if (time >= minute->start && time < minute->end)
				profile_add_event(minute, time, sample.stack, sample.labels,
						  track->types, cursor.event.weight);
		}
	}
}

static void write_minute(struct bytes bytes, const struct profile *source, const char *folder,
			 int64_t start)
{
	struct profile *minute = decode(bytes, false); // For its tables, which are the source's.
	struct period period = { start, start + MINUTE - 1, 0 };

	for (uint32_t type = 0; type < minute->type_count; type++)
		memset(minute->types[type].values.items, 0,
		       minute->samples.count * sizeof(int64_t));
	profile_set_span(minute, period.start, period.end);
	for (; start < period.end; start += source->end - source->start)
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

	CHECK(argc == 4 && !profile_load_bytes(open(argv[1], O_RDONLY), &bytes, &error));
	struct profile *source = decode(bytes, true);

	for (int64_t minute = 0; minute < 1440; minute++)
		write_minute(bytes, source, argv[2], atoll(argv[3]) * SECOND + minute * MINUTE);
	profile_destroy(source);
	free(bytes.data);
	return 0;
}
