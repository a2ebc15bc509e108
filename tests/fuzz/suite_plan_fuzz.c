// Whatever a list or ctest says, each test gets a command and a clean name of its own.
#include "common/base/text.h"
#include "tools/suite/plan.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_and_free(struct plan *plan)
{
	struct table seen = { 0 };

	vec_each(test, &plan->tests) {
		if (!utf8_is_clean(test->name, strlen(test->name)) ||
		    table_get(&seen, name_key(test->name)) ||
		    (!test->arguments.items[0] && !test->obstacle))
			abort();
		table_put(&seen, name_key(test->name), 1);
	}
	table_free(&seen);
	plan_free(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = memcpy(xcalloc(size + 1, 1), data, size);
	struct plan list = { 0 }, ctest = { 0 };
	struct error error;

	plan_parse_list(&list, (const char *)data, size, &error);
	plan_parse_ctest(&ctest, text, &error);
	check_and_free(&list);
	check_and_free(&ctest);
	free(text);
	return 0;
}
