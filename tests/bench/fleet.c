// fleet FOLDER HOST MINUTES
// Fills the folder with one made-up host's one-minute files. Hosts run the same code, but each has
// its kernel at another address, and no thread lasts longer than a file.
#include "common/profile/period_name.h"
#include "common/profile/store.h"
#include "tests/programs/measure.h"
#include "tests/unit/made_up.h"

#define MINUTE (60 * SECOND)
#define STACKS 100
#define SAMPLES 200

static uint32_t kernel_frame(struct profile *profile, uint64_t host)
{
	struct profile_function function = { .name = profile_string(profile, "do_syscall_64") };
	struct profile_line line = { .function = profile_function(profile, &function) };

	return profile_location(profile, FRAME_KERNEL, 0, 0xffffffff81000000 + (host << 21), &line,
				1);
}

static struct bytes make_minute(uint64_t host, uint64_t serial, struct period period)
{
	struct made_up made;
	char name[32];

	made_up_start(&made, serial, STACKS);
	struct profile *profile = made.profile;
	struct profile_label thread = { .key = profile_string(profile, "thread id"),
					.number = (int64_t)serial };

	snprintf(name, sizeof(name), "host-%u", (unsigned)host);
	profile_set_fact(profile, "host", name);
	profile_set_metadata(profile, "service", "shop");
	profile_set_span(profile, period.start, period.end);
	for (int64_t i = 0; i < SAMPLES; i++) {
		uint32_t stack = made_up_stack(&made, random_below(&made.random, STACKS));

		if (i % 4 == 0)
			stack = profile_stack(profile, stack, kernel_frame(profile, host));
		profile_add_event(profile, period.start + (i + 1) * (MINUTE / (SAMPLES + 1)), stack,
				  profile_labels(profile, &thread, 1), 3, MADE_UP_PERIOD);
	}
	struct bytes bytes = store_encode(profile);

	made_up_free(&made);
	return bytes;
}

int main(int argc, char **argv)
{
	CHECK(argc == 4);
	uint64_t host = strtoull(argv[2], NULL, 10), minutes = strtoull(argv[3], NULL, 10);

	for (uint64_t minute = 0; minute < minutes; minute++) {
		int64_t start = MADE_UP_START + (int64_t)minute * MINUTE;
		struct period period = { start, start + MINUTE - 1, (uint32_t)host };
		struct bytes bytes = make_minute(host, host * minutes + minute + 1, period);
		char *path = xasprintf("%s/%s", argv[1], period_name(period).text);
		FILE *out = fopen(path, "w");

		CHECK(out && fwrite(bytes.data, bytes.size, 1, out) && !fclose(out));
		free(path);
		free(bytes.data);
	}
	return 0;
}
