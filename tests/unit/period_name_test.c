#include "common/base/clock.h"
#include "common/profile/period_name.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define EXAMPLE "20231114T221320.123Z_60001ms_3fa9c2d1.pb.zst"

static void a_name_has_its_documented_form(void **state)
{
	struct period period = { 1700000000123456789, 1700000060123456789, 0x3fa9c2d1 };

	(void)state;
	assert_string_equal(period_name(period).text, EXAMPLE);
	period.end = PERIOD_OPEN;
	assert_string_equal(period_name(period).text, "20231114T221320.123Z_open_3fa9c2d1.pb.zst");
}

static void names_bound_their_periods_and_sort_by_time(void **state)
{
	struct period_name earlier = { "" };
	struct period period = { 0 }, parsed;

	(void)state;
	srand48(1);
	for (int i = 0; i < 5000; i++) {
		period.start += MILLISECOND + (lrand48() << lrand48() % 22);
		period.end = period.start + (lrand48() >> lrand48() % 32) * 1000;
		period.id = (uint32_t)mrand48();
		struct period_name name = period_name(period);

		assert_true(period_parse(name.text, &parsed));
		assert_in_range(period.start - parsed.start, 0, MILLISECOND - 1);
		assert_in_range(parsed.end - period.end, 1, MILLISECOND);
		assert_int_equal(parsed.id, period.id);
		assert_true(strcmp(earlier.text, name.text) < 0);
		earlier = name;
	}
}

// Retention deletes whatever passes.
static void a_changed_name_passes_only_if_we_could_have_written_it(void **state)
{
	struct period parsed;

	(void)state;
	for (size_t at = 0; at < sizeof(EXAMPLE); at++) {
		for (int byte = 0; byte < 256; byte++) {
			char name[sizeof(EXAMPLE) + 1] = EXAMPLE;

			name[at] = (char)byte;
			if (!period_parse(name, &parsed))
				continue;
			parsed.end--;
			assert_string_equal(period_name(parsed).text, name);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_has_its_documented_form),
		cmocka_unit_test(names_bound_their_periods_and_sort_by_time),
		cmocka_unit_test(a_changed_name_passes_only_if_we_could_have_written_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
