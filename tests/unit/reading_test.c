// The quick ways of reading and merging give what the plain ones do.
#include "tests/unit/made_up.h"
#include "tools/input/merging.h"
#include "tools/input/read_ahead.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <xxhash.h>

#include <cmocka.h>

typedef VEC(uint8_t) byte_list;

#define BYTES(text) ((struct bytes){ (uint8_t *)(text), sizeof(text) - 1 })

static void append(byte_list *list, struct bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		vec_push(list, bytes.data[i]);
}

// Of all that a reading gave, which it frees.
static uint64_t digest(struct profile *profile)
{
	struct bytes file = store_encode(profile);
	uint64_t hash = XXH3_64bits(file.data, file.size);

	free(file.data);
	profile_destroy(profile);
	return hash;
}

// Reads a small profile with one more entry, twice over if it is a sample. After a field that is
// not in the schema, an entry is left to protobuf-c.
static uint64_t read_with_entry(uint8_t tag, struct bytes entry, bool is_usual, size_t *accepted)
{
	struct bytes unknown = is_usual ? BYTES("") : BYTES("\x78\x00");
	byte_list message = { 0 };
	struct read_result result;
	struct error error;

	append(&message,
	       BYTES("\x32\x00\x32\x01x\x32\x01y\x32\x01z"                     // Strings.
		     "\x0a\x04\x08\x01\x10\x02\x0a\x04\x08\x02\x10\x03"        // Sample types.
		     "\x1a\x04\x08\x01\x28\x01"                                // A mapping.
		     "\x2a\x04\x08\x01\x10\x03"                                // A function.
		     "\x22\x04\x08\x01\x18\x07\x22\x05\x08\x82\x01\x18\x08")); // Locations.
	for (int times = tag == 0x12 ? 2 : 1; times; times--) {
		vec_push(&message, tag);
		vec_push(&message, (uint8_t)(unknown.size + entry.size));
		append(&message, unknown);
		append(&message, entry);
	}
	int err = profile_read((struct bytes){ message.items, message.count },
			       &(struct read_options){ 0 }, &result, &error);

	vec_free(&message);
	*accepted += !err;
	return err ? XXH3_64bits(error.text, strlen(error.text)) : digest(result.profile);
}

static void test_usual_entries_are_read_as_protobuf_c_reads_them(void **state)
{
	const struct {
		uint8_t tag;
		struct bytes bytes;
	} entries[] = {
		{ 0x2a, BYTES("\x08\x02\x10\x01\x18\x02\x20\x03\x28\x90\x03\x80\x7d\x05\x88\x7d\x01"
			      "\x90\x7d\x02\x98\x7d\x40\xa0\x7d\xff\xff\xff\xff\x1f") },
		{ 0x22, BYTES("\x08\x03\x10\x01\x18\x80\x80\x04\x22\x06\x08\x01\x10\x09\x18\x02"
			      "\x22\x02\x08\x01\x80\x7d\x01") },
		{ 0x12, BYTES("\x0a\x04\x01\x82\x01\x01\x12\x0b\x05\xff\xff\xff\xff\xff\xff\xff\xff"
			      "\xff\x01\x1a\x04\x08\x01\x10\x02\x1a\x06\x08\x02\x18\x09\x20\x03") },
	};
	uint64_t random = 1;

	(void)state;
	for (size_t kind = 0; kind < ARRAY_SIZE(entries); kind++) {
		const size_t rounds = 1500;
		size_t accepted = 0;

		for (size_t round = 0; round < rounds; round++) {
			uint8_t copy[64];
			struct bytes entry = { copy, entries[kind].bytes.size };

			memcpy(copy, entries[kind].bytes.data, entry.size);
			for (size_t changes = round % 3; changes; changes--)
				copy[random_below(&random, entry.size)] ^=
					(uint8_t)(1 << random_below(&random, 8));
			entry.size -= round % 5 == 4 ? random_below(&random, entry.size + 1) : 0;
			assert_int_equal(
				read_with_entry(entries[kind].tag, entry, true, &accepted),
				read_with_entry(entries[kind].tag, entry, false, &accepted));
		}
		assert_in_range(accepted / 2, rounds / 4, rounds * 9 / 10);
	}
}

// It has stacks enough for the decoder to look ahead.
static void test_summing_labels_keeps_each_stack_s_values(void **state)
{
	struct read_result summed;
	struct made_up made;
	struct error error;

	(void)state;
	made_up_start(&made, 1, 1);
	struct profile *profile = made.profile;

	for (uint32_t i = 0; i < 30000; i++) {
		uint32_t number = i % 12000;
		uint32_t stack = profile_stack(profile, 0, made_up_location(profile, number));

		profile_add_event(profile, MADE_UP_START, stack, made.labels[i / 12000][0], 2,
				  number);
	}
	struct bytes file = store_encode(profile);

	assert_int_equal(
		profile_read(file, &(struct read_options){ .sums_labels = true }, &summed, &error),
		0);
	assert_int_equal(summed.profile->samples.count, 12000);
	assert_int_equal(summed.profile->label_sets.count, 1 + 3);
	for (uint32_t i = 0; i < 12000; i++) {
		assert_int_equal(summed.profile->types[0].values.items[i], 0);
		assert_int_equal(summed.profile->types[1].values.items[i], i * (i < 6000 ? 3 : 2));
	}
	profile_destroy(summed.profile);
	free(file.data);
	made_up_free(&made);
}

// Every seventh is cut short.
static struct bytes made_up_file(size_t number)
{
	struct made_up made;

	made_up_start(&made, number, 1 + number % 10);
	made_up_record(&made, (int64_t)(number % 50));
	struct bytes file = store_encode(made.profile);

	made_up_free(&made);
	file.size /= number % 7 == 3 ? 2 : 1;
	return file;
}

static void check_job(struct read_job job, size_t number, const struct read_options *options)
{
	struct read_result result;
	struct error error;
	int err = profile_read(job.bytes, options, &result, &error);

	assert_int_equal(strtoul(job.url, NULL, 10), number);
	assert_int_equal(err != 0, number % 7 == 3);
	assert_true(job.is_read ? !err : !job.result.profile);
	if (job.is_read)
		assert_int_equal(digest(job.result.profile), digest(result.profile));
	else
		profile_destroy(result.profile);
	free(job.bytes.data);
	free(job.url);
}

static void test_files_come_out_in_order_with_any_number_of_threads(void **state)
{
	const struct read_options options = { .keep_timeline = true };

	(void)state;
	for (size_t threads = 1; threads <= 8; threads *= 2) {
		struct read_ahead *ahead = read_ahead_create(&options, threads);
		size_t taken = 0;
		struct read_job job;

		assert_false(read_ahead_take(ahead, &job));
		for (size_t added = 0; added < 80; added++) {
			read_ahead_add(ahead, &(struct read_job){ .url = xasprintf("%zu", added),
								  .bytes = made_up_file(added) });
			while (read_ahead_is_full(ahead) && read_ahead_take(ahead, &job))
				check_job(job, taken++, &options);
		}
		assert_in_range(80 - taken, 0, 4 * threads);
		read_ahead_destroy(ahead); // With jobs left, some of them under way.
	}
}

// Ten of its hundred possible samples hold `size` bytes each.
static struct profile *heap_at(int64_t minute, int64_t size, uint64_t *random)
{
	struct profile *profile = profile_create();
	int64_t start = MADE_UP_START + minute * 60 * SECOND;

	profile_add_type(profile, "inuse_space", "bytes");
	profile_set_span(profile, start, start + 60 * SECOND);
	for (int i = 0; i < 10; i++) {
		uint32_t location = made_up_location(profile, (uint32_t)random_below(random, 100));

		profile_add_event(profile, start, profile_stack(profile, 0, location), 0, 1, size);
	}
	return profile;
}

static int64_t total_of(const struct profile *profile)
{
	int64_t total = 0;

	vec_each(value, &profile->types[0].values) {
		assert_true(*value >= 0);
		total += *value;
	}
	return total;
}

static void test_only_the_latest_heap_is_left_whatever_was_added_between(void **state)
{
	struct profile *merged = profile_create();
	int64_t latest = -1, expected = 0;
	uint64_t random = 1;
	struct error error;

	(void)state;
	for (int64_t size = 1; size <= 300; size++) {
		int64_t minute = size + (int64_t)random_below(&random, 4);
		struct merge_options options = { .adds_only_values = size % 11 == 0 };
		struct profile *file = heap_at(minute, size, &random);

		assert_int_equal(profile_merge(merged, file, &options, &error), 0);
		profile_destroy(file);
		if (options.adds_only_values) {
			expected += 10 * size;
		} else if (minute >= latest) {
			latest = minute;
			expected = 10 * size;
		}
		if (size % 13 == 0) {
			profile_add_value(merged, profile_sample(merged, 0, 0), 0, 1);
			expected++;
		}
		assert_int_equal(total_of(merged), expected);
	}
	profile_destroy(merged);
}

static void test_a_timeline_past_its_use_is_dropped_and_the_totals_stay(void **state)
{
	struct merging merging = { .most_events = 100 };
	uint64_t random = 1;
	struct error error;

	(void)state;
	for (int64_t minute = 1; minute <= 20; minute++) {
		assert_int_equal(merging_add(&merging, heap_at(minute, minute, &random), &error),
				 0);
		assert_int_equal(total_of(merging.profile), 10 * minute);
		assert_true(merging.has_lost_timeline ? minute > 5 : minute < 10);
		assert_int_equal(!merging.profile->timeline.event_count, merging.has_lost_timeline);
	}
	assert_int_equal(merging_finish(&merging, &error), 0);
	profile_destroy(merging.profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_usual_entries_are_read_as_protobuf_c_reads_them),
		cmocka_unit_test(test_summing_labels_keeps_each_stack_s_values),
		cmocka_unit_test(test_files_come_out_in_order_with_any_number_of_threads),
		cmocka_unit_test(test_only_the_latest_heap_is_left_whatever_was_added_between),
		cmocka_unit_test(test_a_timeline_past_its_use_is_dropped_and_the_totals_stay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
