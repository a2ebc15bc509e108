// Quantities and times as people type them, and text as a terminal gets it.
#include "tests/unit/made_up.h"
#include "tools/cli/suggest.h"
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"
#include "tools/input/moment.h"

#include <setjmp.h>
#include <stdarg.h>

#define print_error unused_print_error // terminal.h has one too.
#include <cmocka.h>

#define NOON (INT64_C(1930824000) * SECOND) // 2031-03-09T12:00:00Z
#define HOUR (3600 * SECOND)

static struct error error;

static int64_t duration(const char *text)
{
	int64_t value;

	return parse_duration(text, &value, &error) ? -1 : value;
}

static int64_t size(const char *text)
{
	uint64_t value;

	return parse_size(text, &value, &error) ? -1 : (int64_t)value;
}

static void test_quantities(void **state)
{
	static const char *const refused[] = { "",
					       " ",
					       "s",
					       ".",
					       "-1s",
					       "1e3",
					       "0x10",
					       "inf",
					       "1,5s",
					       "1..2",
					       "1 x",
					       "1s 2",
					       "99999999999999999999" };
	double number;
	uint64_t count;

	(void)state;
	assert_int_equal(duration("500ms"), 500 * MILLISECOND);
	assert_int_equal(duration("1.5h"), 5400 * SECOND);
	assert_int_equal(duration("7d"), 7 * 24 * HOUR);
	assert_int_equal(duration("1m30s"), 90 * SECOND);
	assert_int_equal(duration(" 2 Minutes "), 120 * SECOND);
	assert_int_equal(duration(".000000001s"), 1);
	assert_int_equal(duration("0"), 0);
	assert_int_equal(duration("30"), -1);
	assert_int_equal(duration("99999w"), -1);
	assert_int_equal(size("512K"), 512 << 10);
	assert_int_equal(size("2GiB"), INT64_C(2) << 30);
	assert_int_equal(size("1.5 mb"), 1500000);
	assert_int_equal(size("1"), 1);
	assert_true(!parse_percent("0.5%", &number, &error) && number == 0.005);
	assert_true(!parse_rate("10kHz", &number, &error) && number == 10000);
	assert_true(parse_rate("0", &number, &error) < 0);
	assert_true(parse_count("1.5", &count, &error) < 0);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		assert_int_equal(duration(refused[i]), -1);
		assert_int_equal(size(refused[i]), -1);
		assert_true(parse_percent(refused[i], &number, &error) < 0);
	}
}

static void test_formats(void **state)
{
	(void)state;
	assert_string_equal(format_duration(850).text, "850 ns");
	assert_string_equal(format_duration(999999).text, "1.00 ms");
	assert_string_equal(format_duration(-12340000).text, "-12.3 ms");
	assert_string_equal(format_size(3 << 19).text, "1.50 MiB");
	assert_string_equal(format_count(-123456).text, "-123,456");
	assert_string_equal(format_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
	assert_string_equal(format_percent(1, 0).text, "0.0%");
	assert_string_equal(format_value(1500, "microseconds").text, "1.50 ms");
	assert_string_equal(format_value(1500, "count").text, "1,500");
}

static void test_what_is_printed_can_be_typed(void **state)
{
	uint64_t random = 1;

	(void)state;
	for (int i = 0; i < 5000; i++) {
		int64_t value =
			(int64_t)(random_below(&random, 1 << 20) << random_below(&random, 38));

		assert_true(llabs(duration(format_duration(value).text) - value) <= value / 190);
		assert_true(llabs(size(format_size(value).text) - value) <= value / 190);
	}
}

static struct time_range range(const char *from, const char *to, struct time_range span)
{
	struct moment moments[2] = { 0 };

	assert_int_equal(moment_parse(from, NOON, &moments[0], &error), 0);
	assert_int_equal(to ? moment_parse(to, NOON, &moments[1], &error) : 0, 0);
	return moments_resolve(&moments[0], &moments[1], span, span.to == NOON);
}

static void test_times(void **state)
{
	static const struct {
		const char *text;
		int64_t after_noon;
	} cases[] = {
		{ "2031-03-09T12:00:00Z", 0 },
		{ "20310309T120001.5Z", 3 * SECOND / 2 },
		{ "2031-03-09 09:00 -03:30", HOUR / 2 },
		{ "2031-03-09t14:00", 0 },
		{ "2031-03-09", -14 * HOUR },
		{ "now", 0 },
		{ "-10m", -600 * SECOND },
		{ "+2.5s", -HOUR + 5 * SECOND / 2 },
		{ "14:30", HOUR / 2 },
		{ "15:30", 3 * HOUR / 2 }, // Just after the recording, and not the day before.
		{ "9:00:01", -5 * HOUR + SECOND },
	};
	static const char *const refused[] = { "",       "14",  "25:00",      "14:5",
					       "14:05x", "+10", "2031-02-30", "2031-03-09T" };
	struct time_range span = { NOON - HOUR, NOON + HOUR };
	struct moment moment;

	(void)state;
	setenv("TZ", "EET-2", 1);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(range(cases[i].text, NULL, span).from, NOON + cases[i].after_noon);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_true(moment_parse(refused[i], NOON, &moment, &error) < 0);

	span = (struct time_range){ NOON - HOUR, NOON }; // A young bucket, at 14:00.
	assert_int_equal(range("15:30", NULL, span).from, NOON - 45 * HOUR / 2);

	span = (struct time_range){ NOON - 72 * HOUR, NOON };
	assert_int_equal(range("23:00", "01:00", span).from, NOON - 15 * HOUR);
	assert_int_equal(range("23:00", "01:00", span).to, NOON - 13 * HOUR);
	assert_int_equal(range("13:00", "15:00", span).to, NOON + HOUR);
}

static const char *suggested(const char *typed)
{
	static const char *const candidates[] = { "hz", "wall-hz", "duration", "from", "focus" };
	struct suggestion suggestion = { .typed = typed };

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
		suggestion_consider(&suggestion, candidates[i]);
	return suggestion.best ?: "";
}

static void test_suggestions(void **state)
{
	(void)state;
	assert_string_equal(suggested("form"), "from");
	assert_string_equal(suggested("wallhz"), "wall-hz");
	assert_string_equal(suggested("dur"), "duration");
	assert_string_equal(suggested("x"), "");
	assert_string_equal(suggested("verbose"), "");
}

static void assert_shown(const char *text, size_t width, const char *expected, size_t columns)
{
	char shown[64] = "";
	FILE *out = fmemopen(shown, sizeof(shown), "w");

	assert_int_equal(print_fitted(out, text, width), columns);
	fclose(out);
	assert_string_equal(shown, expected);
}

static void test_names_stay_text(void **state)
{
	(void)state;
	assert_shown("a\033[2J\n", SIZE_MAX, "a\\x1b[2J\\x0a", 12);
	assert_shown("\xc2\x9b\xe2\x80\x8f\x9b", SIZE_MAX, "\\x9b\\u200f\xef\xbf\xbd", 11);
	assert_shown("abcdefgh", 8, "abcdefgh", 8);
	assert_shown("abcdefghi", 8, "abcde...", 8);
	assert_shown("\u65e5\u672c\u8a9e\u65e5\u672c", 8, "\u65e5\u672c...", 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_quantities),
		cmocka_unit_test(test_formats),
		cmocka_unit_test(test_what_is_printed_can_be_typed),
		cmocka_unit_test(test_times),
		cmocka_unit_test(test_suggestions),
		cmocka_unit_test(test_names_stay_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
