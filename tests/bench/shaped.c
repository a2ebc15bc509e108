// shaped FOLDER SAMPLES STACKS THREADS FILES BINARY BUILD_ID CODE_START CODE_SIZE
// Fills the folder with made-up one-minute files that every report can read: CPU time, waits for
// locks and a live heap, at addresses in the binary's code. Each file has that many samples and
// stacks, and threads of its own. Functions grow with the stacks, and processes and locks with the
// threads.
#include "common/profile/period_name.h"
#include "common/profile/store.h"
#include "tests/programs/measure.h"
#include "tests/unit/made_up.h"

#define MINUTE (60 * SECOND)
#define BLOCK_BYTES (512 << 10)

// In the order of their sample types.
static const enum measure measures[] = { MEASURE_CPU,         MEASURE_WALL,
					 MEASURE_LOCK_BLAME,  MEASURE_ALLOC_SPACE,
					 MEASURE_INUSE_SPACE, MEASURE_ALLOC_OBJECTS,
					 MEASURE_LIFETIME };

struct shape {
	uint64_t samples, stacks, threads, files;
	const char *binary, *build_id;
	uint64_t code_start, code_size;
};

static uint32_t numbered(struct profile *profile, const char *prefix, uint64_t number)
{
	char name[64];

	snprintf(name, sizeof(name), "%s_%u", prefix, (unsigned)number);
	return profile_string(profile, name);
}

static uint32_t location(struct profile *profile, const struct shape *shape, uint64_t number)
{
	struct profile_mapping mapping = { .path = profile_string(profile, shape->binary),
					   .build_id = profile_string(profile, shape->build_id) };
	struct profile_function function = { .name = numbered(profile, "function", number / 3),
					     .file = numbered(profile, "file", number / 100) };
	struct profile_line line = { profile_function(profile, &function), (uint32_t)number + 1,
				     0 };

	return profile_location(profile, FRAME_NATIVE, profile_mapping(profile, &mapping),
				shape->code_start + number * 7919 % shape->code_size, &line, 1);
}

// Each extends an earlier one by two frames. From malloc.
static uint32_t *make_stacks(struct profile *profile, const struct shape *shape)
{
	uint32_t *stacks = xcalloc(shape->stacks, sizeof(*stacks));

	for (uint64_t i = 0; i < shape->stacks; i++) {
		uint32_t caller =
			profile_stack(profile, stacks[i / 4], location(profile, shape, i));

		stacks[i] = profile_stack(profile, caller, location(profile, shape, i % 100));
	}
	return stacks;
}

enum role {
	PROCESS,
	RUNNING,
	WAITING,
};

static uint32_t labels_of(struct profile *profile, uint64_t thread, enum role role)
{
	const struct profile_label labels[] = {
		{ .key = profile_string(profile, "process id"),
		  .number = (int64_t)(thread / 4 * 4) },
		{ .key = profile_string(profile, "process name"),
		  .text = numbered(profile, "process", thread / 4) },
		{ .key = profile_string(profile, "thread id"), .number = (int64_t)thread },
		{ .key = profile_string(profile, "thread name"),
		  .text = numbered(profile, "thread", thread) },
		{ .key = profile_string(profile, "state"),
		  .text = profile_string(profile, role == WAITING ? "lock" : "running") },
		{ .key = profile_string(profile, "lock"),
		  .text = numbered(profile, "lock", thread / 2) },
	};

	return profile_labels(profile, labels, role == PROCESS ? 2 : role == RUNNING ? 5 : 6);
}

static void allocate(struct profile *profile, int64_t time, uint32_t stack, uint64_t thread)
{
	uint32_t labels = labels_of(profile, thread, PROCESS);
	uint32_t counter = profile_counter(profile, profile_string(profile, "live heap"),
					   profile_string(profile, "bytes"), labels);
	int64_t blocks = (int64_t)profile->counters.items[counter].points.count + 1;

	profile_add_event(profile, time, stack, labels, 1 << 3 | 1 << 4, BLOCK_BYTES);
	profile_add_event(profile, time, stack, labels, 1 << 5 | 1 << 6, 1);
	profile_add_point(profile, counter, (struct counter_point){ time, blocks * BLOCK_BYTES });
}

static struct profile *make_minute(const struct shape *shape, uint64_t serial, struct period period)
{
	struct profile *profile = profile_create();
	uint32_t *stacks = make_stacks(profile, shape);
	uint64_t random = serial;

	for (size_t i = 0; i < ARRAY_SIZE(measures); i++)
		profile_add_type(profile, measure_table[measures[i]].name,
				 measure_table[measures[i]].unit);
	profile_set_period(profile, "cpu", "nanoseconds", MADE_UP_PERIOD);
	profile_set_span(profile, period.start, period.end);
	profile_set_fact(profile, "host", "made-up");
	profile_set_fact(profile, "alloc interval", "524288");
	for (uint64_t i = 0; i < shape->samples; i++) {
		int64_t time = period.start + (int64_t)((i + 1) * (MINUTE / (shape->samples + 1)));
		uint64_t thread = 4 + serial * shape->threads + i % shape->threads;
		uint32_t stack = stacks[random_below(&random, shape->stacks)];
		uint64_t kind = random_below(&random, 10);

		if (kind == 0)
			allocate(profile, time, stack, thread);
		else if (kind <= 2) // The wait, or the blame for one.
			profile_add_event(profile, time, stack, labels_of(profile, thread, WAITING),
					  1u << kind, MADE_UP_PERIOD);
		else
			profile_add_event(profile, time, stack, labels_of(profile, thread, RUNNING),
					  3, MADE_UP_PERIOD);
	}
	free(stacks);
	return profile;
}

int main(int argc, char **argv)
{
	CHECK(argc == 10);
	struct shape shape = { strtoull(argv[2], NULL, 0),
			       strtoull(argv[3], NULL, 0),
			       strtoull(argv[4], NULL, 0),
			       strtoull(argv[5], NULL, 0),
			       argv[6],
			       argv[7],
			       strtoull(argv[8], NULL, 0),
			       strtoull(argv[9], NULL, 0) };

	for (uint64_t file = 0; file < shape.files; file++) {
		int64_t start = MADE_UP_START + (int64_t)file * MINUTE;
		struct period period = { start, start + MINUTE - 1, 0 };
		struct profile *profile = make_minute(&shape, file, period);
		struct bytes bytes = store_encode(profile);
		char *path = xasprintf("%s/%s", argv[1], period_name(period).text);
		FILE *out = fopen(path, "w");

		CHECK(out && fwrite(bytes.data, bytes.size, 1, out) && !fclose(out));
		free(path);
		free(bytes.data);
		profile_destroy(profile);
	}
	return 0;
}
