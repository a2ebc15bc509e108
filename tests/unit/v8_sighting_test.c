// Which samples an object is believed for, in a made-up heap whose collections the test makes.
#include "collector/runtimes/node/sighting.h"
#include "tests/fuzz/v8_heap.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	STATE = 20,
	COUNTS = STATE + 3,
	MARKED_LIST = COUNTS + 4
};
enum {
	RUNNING = 0,
	PAUSED = 2,
	TORN_DOWN = 4
};

static uint64_t fields[256];
static uint64_t *chunk;
static struct v8 v8;

static int make_heap(void **state)
{
	static uint64_t description[12];

	(void)state;
	v8 = own_heap();
	chunk = memset(aligned_alloc(CHUNK_BYTES, CHUNK_BYTES), 0, CHUNK_BYTES);
	chunk[1] = (uintptr_t)description;
	description[8] = (uintptr_t)fields;
	description[9] = (uintptr_t)&chunk[2];
	fields[STATE] = RUNNING;
	fields[COUNTS] = UINT64_C(1000) << 32;
	fields[MARKED_LIST] = 0x1d1ed;
	return 0;
}

static int free_heap(void **state)
{
	(void)state;
	table_free_with_values(&v8.heaps.by_address);
	memory_cache_free(&v8.memory);
	free(chunk);
	return 0;
}

// A time that is unlike any other that the clock gives.
static int64_t moment(void)
{
	int64_t time = clock_now() + 1;

	while (clock_now() <= time)
		;
	return time;
}

static bool covers(struct sighting *sighting, int64_t time)
{
	v8.sample.time = time;
	return sighting_covers(&v8, sighting);
}

// Reads the object for a sample of that time, and returns whether it is believed.
static bool read_for(struct sighting *sighting, int64_t time)
{
	v8.sample.time = time;
	v8.memory.epoch = moment();
	return sighting_end(&v8, sighting_begin(&v8, (uintptr_t)&chunk[100]), sighting) &&
	       covers(sighting, time);
}

static void one_reading_lasts_until_a_full_collection(void **state)
{
	struct sighting seen = { 0 };

	(void)state;
	assert_true(read_for(&seen, moment()));
	fields[COUNTS] += UINT64_C(1) << 32; // Of young objects.
	assert_true(covers(&seen, moment()));
	fields[COUNTS]++;
	assert_false(covers(&seen, moment()));
}

static void across_a_collection_it_takes_a_reading_on_each_side(void **state)
{
	struct sighting old = { 0 }, new = { 0 };

	(void)state;
	assert_true(read_for(&old, moment()));
	int64_t time = moment();

	fields[COUNTS]++;
	assert_false(read_for(&new, time));
	assert_true(read_for(&old, time));
	assert_true(read_for(&new, moment()));
	assert_false(covers(&new, time));
}

static void a_pause_is_a_phase_of_its_own(void **state)
{
	struct sighting seen = { 0 };

	(void)state;
	fields[STATE] = PAUSED;
	assert_false(read_for(&seen, moment()));
	assert_true(read_for(&seen, moment()));
	fields[STATE] = RUNNING;
	assert_false(covers(&seen, moment()));
}

static void a_collection_during_a_reading_voids_it(void **state)
{
	(void)state;
	v8.sample.time = moment();
	struct v8_heap *heap = sighting_begin(&v8, (uintptr_t)chunk);

	fields[COUNTS]++;
	assert_false(sighting_end(&v8, heap, &(struct sighting){ 0 }));
}

static void the_last_moments_count_unless_a_collection_was_sampled(void **state)
{
	struct sighting seen = { 0 };

	(void)state;
	assert_true(read_for(&seen, moment()));
	int64_t time = moment();

	fields[STATE] = TORN_DOWN;
	assert_false(covers(&seen, time));
	assert_true(sighting_outlasts_heap(&v8, &seen));
	v8.collection_sampled_at = time;
	assert_false(sighting_outlasts_heap(&v8, &seen));
}

#define IN_HEAP(test) cmocka_unit_test_setup_teardown(test, make_heap, free_heap)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_HEAP(one_reading_lasts_until_a_full_collection),
		IN_HEAP(across_a_collection_it_takes_a_reading_on_each_side),
		IN_HEAP(a_pause_is_a_phase_of_its_own),
		IN_HEAP(a_collection_during_a_reading_voids_it),
		IN_HEAP(the_last_moments_count_unless_a_collection_was_sampled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
