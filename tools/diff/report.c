#include "tools/diff/report.h"

#include "tools/cli/terminal.h"
#include "tools/cli/units.h"

#include <math.h>
#include <string.h>

const char *const change_names[] = {
	[CHANGE_NONE] = "noise",  [CHANGE_SLOWER] = "slower",   [CHANGE_FASTER] = "faster",
	[CHANGE_ADDED] = "added", [CHANGE_REMOVED] = "removed",
};

struct page {
	const struct diff_report *report;
	bool is_markdown;
};

size_t diff_count(const struct comparison *comparison, enum change change)
{
	size_t count = 0;

	vec_each(test, &comparison->tests)
		count += test->change == change;
	return count;
}

double diff_total(const struct comparison *comparison, enum side side)
{
	double total = 0;

	vec_each(test, &comparison->tests)
		total += test_is_on_both_sides(test) ? mean_cost(test, NULL, side) : 0;
	return total;
}

// In Markdown every punctuation mark becomes an entity, so that a name is no markup, link or
// mention.
static void print_name(const struct page *page, uint32_t string)
{
	const char *name =
		string ? profile_text(page->report->comparison->names, string) : "[no test]";

	if (!page->is_markdown) {
		print_safely(stdout, name);
		return;
	}
	char *safe = fitted_text(name, SIZE_MAX);

	fputs("<code>", stdout);
	for (const char *c = safe; *c; c++)
		printf(strchr("!\"#$&'*<>@[\\]^_`|~", *c) ? "&#%d;" : "%c", *c);
	fputs("</code>", stdout);
	free(safe);
}

static struct formatted value(const struct page *page, double cost)
{
	return format_value(llround(cost), page->report->unit);
}

static struct formatted ratio(double before, double after)
{
	struct formatted formatted = { "new" };

	if (before || !after)
		snprintf(formatted.text, sizeof(formatted.text), "%+.1f%%",
			 after == before ? 0 : 100 * (after / before - 1));
	return formatted;
}

static void print_titles(const struct page *page, const char *last)
{
	if (page->is_markdown)
		printf("\n| before | after | change | verdict | %s |\n|--:|--:|--:|---|---|\n",
		       last);
	else
		printf("\n%s%10s %10s %8s  %-7s  %s%s\n", style(stdout, DIM), "before", "after",
		       "change", "verdict", last, style(stdout, PLAIN));
}

static void start_row(const struct page *page, double before, double after, enum change change)
{
	enum style colour = change == CHANGE_SLOWER ? RED : change == CHANGE_FASTER ? CYAN : DIM;
	const char *verdict = change_names[change];

	if (page->is_markdown)
		printf("| %s | %s | %s | %s | ", value(page, before).text, value(page, after).text,
		       ratio(before, after).text, verdict);
	else
		printf("%10s %10s %8s  %s%-7s%s  ", value(page, before).text,
		       value(page, after).text, ratio(before, after).text, style(stdout, colour),
		       verdict, style(stdout, PLAIN));
}

static void end_row(const struct page *page)
{
	puts(page->is_markdown ? " |" : "");
}

static int by_importance(const void *left, const void *right)
{
	const struct test_cost *a = *(struct test_cost *const *)left,
			       *b = *(struct test_cost *const *)right;
	double a_size = fabs(mean_cost(a, NULL, AFTER) - mean_cost(a, NULL, BEFORE));
	double b_size = fabs(mean_cost(b, NULL, AFTER) - mean_cost(b, NULL, BEFORE));

	if (a->change != b->change)
		return !a->change ? 1 : !b->change ? -1 : (int)a->change - (int)b->change;
	return (a_size < b_size) - (a_size > b_size) ?: (a > b) - (a < b);
}

static void print_tests(const struct page *page)
{
	const struct comparison *comparison = page->report->comparison;
	VEC(const struct test_cost *) tests = { 0 };

	if (comparison->tests.count < 2)
		return;
	vec_reserve(&tests, comparison->tests.count);
	vec_each(test, &comparison->tests)
		vec_push(&tests, test);
	qsort(tests.items, tests.count, sizeof(void *), by_importance);
	print_titles(page, "test");
	for (size_t i = 0; i < tests.count && i < page->report->rows; i++) {
		const struct test_cost *test = tests.items[i];

		start_row(page, mean_cost(test, NULL, BEFORE), mean_cost(test, NULL, AFTER),
			  test->change);
		print_name(page, test->name);
		if (test->cause) {
			fputs(", in ", stdout);
			print_name(page, test->cause->name);
		}
		end_row(page);
	}
	vec_free(&tests);
}

static void print_functions(const struct page *page)
{
	size_t rows = 0;

	vec_each(function, &page->report->functions) {
		double before = function->self[BEFORE], after = function->self[AFTER];

		if (before == after || rows == page->report->rows)
			continue;
		if (!rows++)
			print_titles(page, "function (its own cost)");
		start_row(page, before, after,
			  !function->stands_out                        ? CHANGE_NONE
			  : after > before * page->report->noise.drift ? CHANGE_SLOWER
								       : CHANGE_FASTER);
		print_name(page, function->name);
		end_row(page);
	}
}

static void print_noise(const struct page *page)
{
	static const char *const sources[] = {
		[NOISE_ASSUMED] = "is assumed to be",
		[NOISE_FROM_TESTS] = "is, by how the tests moved,",
		[NOISE_FROM_REPEATS] = "is, by the repeats,",
	};
	const struct noise *noise = &page->report->noise;

	printf("\nRun-to-run noise %s about %.0f%%%s.", sources[noise->source],
	       100 * noise->test_spread,
	       page->report->comparison->tests.count > 1 ? " of a test" : "");
	if (fabs(noise->drift - 1) >= 0.02)
		printf(" All tests moved by %s together, and %s is put down to the machine (see --steady).",
		       ratio(1, noise->shift).text,
		       noise->drift == noise->shift ? "that" : ratio(1, noise->drift).text);
	putchar('\n');
}

static void print_gate(const struct page *page)
{
	const struct diff_report *report = page->report;
	size_t failures = diff_count(report->comparison, CHANGE_SLOWER);
	size_t removed = diff_count(report->comparison, CHANGE_REMOVED);

	printf("\n%s%s%s: %s more than %g%% slower%s\n",
	       page->is_markdown ? "**" : style(stdout, failures ? RED : CYAN),
	       failures ? "Failed" : "Passed", page->is_markdown ? "**" : style(stdout, PLAIN),
	       failures ? "these are" : "nothing is", 100 * report->gate,
	       failures ? "" : ", beyond the noise.");
	vec_each(test, &report->comparison->tests) {
		if (test->change != CHANGE_SLOWER)
			continue;
		fputs("- ", stdout);
		if (test->name)
			print_name(page, test->name);
		printf("%s%+.0f%%", test->name ? ": " : "", 100 * test->growth);
		if (test->cause) {
			fputs(", in ", stdout);
			print_name(page, test->cause->name);
			printf(" (from %s to %s)",
			       value(page, mean_cost(test, test->cause, BEFORE)).text,
			       value(page, mean_cost(test, test->cause, AFTER)).text);
		}
		if (test_is_runner(report->comparison, test) && report->comparison->tests.count > 1)
			fputs("; that is all but the tests, so build them first if it compiles",
			      stdout);
		putchar('\n');
	}
	if (removed)
		printf("\n%zu test%s not compared, having run only before.\n", removed,
		       removed == 1 ? " is" : "s are");
}

void diff_print_text(const struct diff_report *report, bool is_markdown)
{
	const struct comparison *comparison = report->comparison;
	const struct page page = { report, is_markdown };
	double before = diff_total(comparison, BEFORE), after = diff_total(comparison, AFTER);
	size_t compared = comparison->tests.count - diff_count(comparison, CHANGE_ADDED) -
			  diff_count(comparison, CHANGE_REMOVED);

	print_name(&page, profile_string(comparison->names, comparison->type));
	printf(": from %s to %s (%s)", value(&page, before).text, value(&page, after).text,
	       ratio(before, after).text);
	if (comparison->tests.count > 1)
		printf(" in %zu test%s, of which %zu slower and %zu faster", compared,
		       compared == 1 ? "" : "s", diff_count(comparison, CHANGE_SLOWER),
		       diff_count(comparison, CHANGE_FASTER));
	putchar('\n');
	print_tests(&page);
	print_functions(&page);
	print_noise(&page);
	if (report->gate >= 0)
		print_gate(&page);
}
