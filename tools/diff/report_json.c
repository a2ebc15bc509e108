#include "tools/diff/report.h"
#include "tools/report/json.h"

#include <math.h>
#include <stdio.h>

static void set_fraction(json_object *object, const char *key, double fraction)
{
	char text[32];

	snprintf(text, sizeof(text), "%.6g", fraction);
	json_object_object_add(object, key, json_object_new_double_s(fraction, text));
}

static void set_pair(json_object *object, double before, double after)
{
	json_set_number(object, "before", llround(before));
	json_set_number(object, "after", llround(after));
}

static void add_test(json_object *list, const struct profile *names, const struct test_cost *test)
{
	json_object *object = json_append_object(list);

	json_set_text(object, "name", test->name ? profile_text(names, test->name) : NULL);
	set_pair(object, mean_cost(test, NULL, BEFORE), mean_cost(test, NULL, AFTER));
	set_pair(json_set_object(object, "runs"), (double)test_runs(test, BEFORE),
		 (double)test_runs(test, AFTER));
	json_set_text(object, "verdict", change_names[test->change]);
	set_fraction(object, "growth", test->growth);
	json_set_text(object, "function",
		      test->cause ? profile_text(names, test->cause->name) : NULL);
}

void diff_print_json(const struct diff_report *report)
{
	const struct comparison *comparison = report->comparison;
	json_object *root = json_object_new_object();

	json_set_text(root, "type", comparison->type);
	json_set_text(root, "unit", report->unit);
	set_pair(root, diff_total(comparison, BEFORE), diff_total(comparison, AFTER));
	json_object_object_add(root, "failed",
			       json_object_new_boolean(report->gate >= 0 &&
						       diff_count(comparison, CHANGE_SLOWER)));
	set_fraction(root, "noise", report->noise.test_spread);
	set_fraction(root, "drift", report->noise.drift - 1);
	json_object *tests = json_set_array(root, "tests"),
		    *functions = json_set_array(root, "functions");

	vec_each(test, &comparison->tests)
		add_test(tests, comparison->names, test);
	for (size_t i = 0; i < report->functions.count && i < report->rows; i++) {
		const struct function_change *change = &report->functions.items[i];
		json_object *object = json_append_object(functions);

		json_set_text(object, "name", profile_text(comparison->names, change->name));
		set_pair(json_set_object(object, "self"), change->self[BEFORE],
			 change->self[AFTER]);
		set_pair(json_set_object(object, "total"), change->total[BEFORE],
			 change->total[AFTER]);
		json_object_object_add(object, "significant",
				       json_object_new_boolean(change->stands_out));
	}
	json_print(root);
}
