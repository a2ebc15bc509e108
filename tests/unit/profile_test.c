// The model's interning, stack ids, and the sums that reports are made of.
#include "common/profile/stack_id.h"
#include "tests/unit/made_up.h"
#include "tools/report/hottest.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define REPLACED "\xef\xbf\xbd"

static void test_strings_are_interned_as_valid_utf8(void **state)
{
	static const char *const cases[][2] = {
		{ "caf\xc3\xa9 \xf0\x9f\x94\xa5", "caf\xc3\xa9 \xf0\x9f\x94\xa5" },
		{ "cut \xe2\x82", "cut " REPLACED REPLACED },
		{ "\xc0\x80 overlong", REPLACED REPLACED " overlong" },
		{ "\xed\xa0\x80", REPLACED REPLACED REPLACED },
		{ "\xf4\x90\x80\x80", REPLACED REPLACED REPLACED REPLACED },
	};
	struct profile *profile = profile_create();

	(void)state;
	assert_int_equal(profile_string(profile, ""), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint32_t string = profile_string(profile, cases[i][0]);

		assert_string_equal(profile_text(profile, string), cases[i][1]);
		assert_int_equal(profile_string(profile, cases[i][1]), string);
	}
	assert_string_equal(profile_text(profile, profile_sized_string(profile, "a\0b", 3)),
			    "a" REPLACED "b");
	profile_destroy(profile);
}

static void test_labels_are_a_set(void **state)
{
	struct profile *profile = profile_create();
	struct profile_label labels[] = { { .key = 1, .number = 7 },
					  { .key = 2 },
					  { .key = 1, .number = 7 } };
	uint32_t set = profile_labels(profile, labels, 2);

	(void)state;
	assert_int_equal(profile_labels(profile, labels + 1, 2), set);
	labels[0].number++;
	assert_int_not_equal(profile_labels(profile, labels, 2), set);
	assert_int_equal(profile_labels(profile, NULL, 0), 0);
	profile_destroy(profile);
}

static void test_a_stack_is_stored_once(void **state)
{
	struct profile *profile = profile_create();
	uint32_t known[500][4] = { 0 };
	uint64_t random = 1;

	(void)state;
	while (profile->stacks.count < ARRAY_SIZE(known)) {
		size_t count = profile->stacks.count;
		size_t caller = random_below(&random, 2) ? count - 1 : random_below(&random, count);
		uint32_t location = (uint32_t)random_below(&random, 4);

		known[caller][location] = known[caller][location] ?: (uint32_t)count;
		assert_int_equal(profile_stack(profile, (uint32_t)caller, location + 1),
				 known[caller][location]);
	}
	profile_destroy(profile);
}

static const char *id_of_frame(const char *build_id, uint64_t start, uint64_t offset,
			       const char *name, struct name_buffer *buffer)
{
	struct profile *profile = profile_create();
	struct profile_mapping mapping = { .start = start,
					   .build_id = profile_string(profile, build_id) };
	struct profile_function function = { .name = profile_string(profile, name) };
	struct profile_line line = { .function = profile_function(profile, &function) };
	uint32_t location =
		profile_location(profile, FRAME_NATIVE, profile_mapping(profile, &mapping),
				 start + offset, &line, 1);
	uint32_t stack = profile_stack(profile, 0, location);
	struct stack_id *ids = stack_ids(profile);

	stack_id_text(&ids[stack], buffer);
	free(ids);
	profile_destroy(profile);
	return buffer->text;
}

static void test_stack_ids_follow_the_code_and_not_its_place(void **state)
{
	struct name_buffer a, b;

	(void)state;
	id_of_frame("ab", 0, 16, "f", &a);
	assert_string_equal(a.text, id_of_frame("ab", 0x7f0000, 16, "stripped", &b));
	assert_string_not_equal(a.text, id_of_frame("ab", 0, 17, "f", &b));
	assert_string_not_equal(a.text, id_of_frame("ac", 0, 16, "f", &b));
	id_of_frame("", 0, 16, "f", &a);
	assert_string_equal(a.text, id_of_frame("", 0x7f0000, 99, "f", &b));
	assert_string_not_equal(a.text, id_of_frame("", 0, 16, "g", &b));
}

// Made-up stacks draw 40 frames from a few functions, so they are full of recursion.
static void test_costs_match_counting_each_sample(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 6; seed++) {
		struct made_up made;
		struct frames frames;

		made_up_start(&made, seed, 1 + 60 * seed);
		made_up_record(&made, 300);
		const struct profile *profile = made.profile;

		frames_by_function(&frames, profile);
		struct cost *costs = frames_costs(&frames, 0);

		for (size_t i = 0; i < profile->samples.count; i++) {
			const struct profile_stack *stacks = profile->stacks.items;
			int64_t value = profile->types[0].values.items[i];
			uint32_t stack = profile->samples.items[i].stack;
			bool *present = xcalloc(frames.keys.count, sizeof(bool));

			costs[frames.sequence.items[frames.first[stacks[stack].location]]].self -=
				value;
			for (; stack; stack = stacks[stack].caller)
				for (uint32_t at = frames.first[stacks[stack].location];
				     at < frames.first[stacks[stack].location + 1]; at++)
					present[frames.sequence.items[at]] = true;
			for (size_t key = 0; key < frames.keys.count; key++)
				costs[key].total -= present[key] * value;
			free(present);
		}
		for (size_t key = 0; key < frames.keys.count; key++)
			assert_true(!costs[key].self && !costs[key].total);
		free(costs);
		frames_free(&frames);
		made_up_free(&made);
	}
}

static void test_the_hottest_functions_leave_out_other_types(void **state)
{
	struct made_up made;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	(void)state;
	made_up_start(&made, 0, 1);
	struct profile *profile = made.profile;
	uint32_t outer = profile_stack(profile, 0, made_up_location(profile, 1));

	assert_int_equal(print_hottest(out, profile, 0, 5), 0);
	profile_add_event(profile, 1, outer, 0, 3, SECOND);
	profile_add_event(profile, 2, profile_stack(profile, outer, made_up_location(profile, 3)),
			  0, 3, 3 * SECOND);
	profile_add_event(profile, 3, profile_stack(profile, outer, made_up_location(profile, 6)),
			  0, 2, 9 * SECOND);
	assert_int_equal(print_hottest(out, profile, 0, 5), 2);
	fclose(out);
	assert_string_equal(text, "    self      %     total      %  function    binary\n"
				  "  3.00 s  75.0%    3.00 s  75.0%  function_1  made-up\n"
				  "  1.00 s  25.0%    4.00 s 100.0%  function_0  made-up\n");
	free(text);
	made_up_free(&made);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_strings_are_interned_as_valid_utf8),
		cmocka_unit_test(test_labels_are_a_set),
		cmocka_unit_test(test_a_stack_is_stored_once),
		cmocka_unit_test(test_stack_ids_follow_the_code_and_not_its_place),
		cmocka_unit_test(test_costs_match_counting_each_sample),
		cmocka_unit_test(test_the_hottest_functions_leave_out_other_types),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
