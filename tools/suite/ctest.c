// CMake's tests, with the properties that decide how they run and whether they pass.
#include "common/base/clock.h"
#include "tools/suite/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <math.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT_SECONDS_MAX 1e9

static size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static const char *text_of(json_object *value)
{
	return json_object_get_string(value) ?: "";
}

static json_object *property(json_object *test, const char *name)
{
	json_object *all = json_object_object_get(test, "properties");

	for (size_t i = 0; i < length_of(all); i++) {
		json_object *each = json_object_array_get_idx(all, i);

		if (!strcmp(text_of(json_object_object_get(each, "name")), name))
			return json_object_object_get(each, "value");
	}
	return NULL;
}

static word_list words_of(json_object *array, char *(*copy)(const char *))
{
	word_list words = { 0 };

	for (size_t i = 0; i < length_of(array); i++)
		vec_push(&words, copy(text_of(json_object_array_get_idx(array, i))));
	return words;
}

// To CMake, braces are ordinary, and so is whatever follows a backslash.
static char *posix_pattern(const char *from)
{
	char *pattern = xcalloc(2 * strlen(from) + 1, 1), *to = pattern;

	while (*from) {
		const char *first = from + 1 + (from[1] == '^');
		const char *close = *from == '[' && *first ? strchr(first + 1, ']') : NULL;
		bool is_escaped = *from == '\\' && from[1];

		if (close) {
			to = mempcpy(to, from, (size_t)(close - from));
			from = close;
		}
		from += is_escaped;
		if (strchr(is_escaped ? "^$.[\\()*+?|{" : "{", *from))
			*to++ = '\\';
		*to++ = *from++;
	}
	return pattern;
}

// Removes and returns the entry of that name, if any. One with no '=' means that it is to be unset.
static char *take_variable(word_list *variables, const char *name, size_t length)
{
	for (size_t i = 0; i < variables->count; i++) {
		char *entry = variables->items[i];

		if (strcspn(entry, "=") == length && !strncmp(entry, name, length)) {
			vec_swap_remove(variables, i);
			return entry;
		}
	}
	return NULL;
}

// NAME=OPERATION:VALUE
static void modify_variable(word_list *variables, char *change)
{
	const char *name = strsep(&change, "="), *operation = strsep(&change, ":");

	if (!change)
		return;
	char *entry = take_variable(variables, name, strlen(name));
	const char *old = entry ? strchrnul(entry, '=') : getenv(name) ?: "";

	old += entry && *old;
	const char *gap = !*old || *operation == 's' ? "" : *operation == 'p' ? ":" : ";";

	if (!strcmp(operation, "set"))
		vec_push(variables, xasprintf("%s=%s", name, change));
	else if (!strcmp(operation, "unset"))
		vec_push(variables, xstrdup(name));
	else if (strstr(operation, "_append"))
		vec_push(variables, xasprintf("%s=%s%s%s", name, old, gap, change));
	else if (strstr(operation, "_prepend"))
		vec_push(variables, xasprintf("%s=%s%s%s", name, change, gap, old));
	free(entry);
}

static void add_command(struct test *test, json_object *entry)
{
	word_list given = words_of(property(entry, "ENVIRONMENT"), xstrdup), variables = { 0 };
	word_list changes = words_of(property(entry, "ENVIRONMENT_MODIFICATION"), xstrdup);
	word_list command = words_of(json_object_object_get(entry, "command"), xstrdup);

	vec_each(variable, &given) {
		free(take_variable(&variables, *variable, strcspn(*variable, "=")));
		vec_push(&variables, *variable);
	}
	vec_each(change, &changes)
		modify_variable(&variables, *change);
	vec_each(variable, &variables) {
		if (strchr(*variable, '=')) {
			vec_push(&test->environment, xstrdup(*variable));
			continue;
		}
		if (!test->arguments.count)
			vec_push(&test->arguments, xstrdup("env"));
		vec_push(&test->arguments, xasprintf("--unset=%s", *variable));
	}
	vec_each(word, &command)
		vec_push(&test->arguments, *word);
	vec_push(&test->arguments, NULL);
	vec_push(&test->environment, NULL);
	if (!command.count)
		test->obstacle = xstrdup("ctest finds no program for it; build it first");
	vec_free(&given);
	vec_free(&command);
	words_free(&changes);
	words_free(&variables);
}

static void add_test(struct plan *plan, json_object *entry)
{
	struct test *test = plan_add(plan, text_of(json_object_object_get(entry, "name")));
	const char *folder = text_of(property(entry, "WORKING_DIRECTORY"));
	double timeout = json_object_get_double(property(entry, "TIMEOUT"));

	add_command(test, entry);
	test->folder = *folder ? xstrdup(folder) : NULL;
	test->timeout = timeout > 0 ? (int64_t)(fmin(timeout, TIMEOUT_SECONDS_MAX) * SECOND) : 0;
	test->skip_status = json_object_get_int(property(entry, "SKIP_RETURN_CODE"));
	test->is_disabled = json_object_get_boolean(property(entry, "DISABLED"));
	test->should_fail = json_object_get_boolean(property(entry, "WILL_FAIL"));
	test->runs_alone = json_object_get_boolean(property(entry, "RUN_SERIAL"));
	test->leaves_processes = length_of(property(entry, "FIXTURES_SETUP"));
	test->pass_patterns = words_of(property(entry, "PASS_REGULAR_EXPRESSION"), posix_pattern);
	test->fail_patterns = words_of(property(entry, "FAIL_REGULAR_EXPRESSION"), posix_pattern);
	test->skip_patterns = words_of(property(entry, "SKIP_REGULAR_EXPRESSION"), posix_pattern);
	test->locks = words_of(property(entry, "RESOURCE_LOCK"), xstrdup);
	test->required_files = words_of(property(entry, "REQUIRED_FILES"), xstrdup);
}

// ctest has already turned the order that fixtures need into DEPENDS.
static void add_prerequisites(struct test *test, json_object *entry, json_object *entries,
			      const struct table *numbers)
{
	word_list names = words_of(property(entry, "DEPENDS"), xstrdup);
	word_list needed = words_of(property(entry, "FIXTURES_REQUIRED"), xstrdup);

	vec_each(name, &names) {
		size_t number = table_get(numbers, name_key(*name));

		if (!number)
			continue;
		json_object *other = json_object_array_get_idx(entries, number - 1);
		word_list provided = words_of(property(other, "FIXTURES_SETUP"), xstrdup);

		vec_push(&test->prerequisites,
			 (struct prerequisite){ number - 1, words_overlap(&needed, &provided) });
		words_free(&provided);
	}
	words_free(&needed);
	words_free(&names);
}

int plan_parse_ctest(struct plan *plan, const char *json, struct error *error)
{
	json_object *root = json_tokener_parse(json);
	json_object *entries = json_object_object_get(root, "tests");
	struct table numbers = { 0 };

	for (size_t i = 0; i < length_of(entries); i++) {
		add_test(plan, json_object_array_get_idx(entries, i));
		table_put(&numbers, name_key(plan->tests.items[i].name), i + 1);
	}
	for (size_t i = 0; i < length_of(entries); i++)
		add_prerequisites(&plan->tests.items[i], json_object_array_get_idx(entries, i),
				  entries, &numbers);
	table_free(&numbers);
	json_object_put(root);
	if (!plan->tests.count)
		return fail(error, ENOENT,
			    "ctest lists no test there; give the build folder of a project that "
			    "calls enable_testing(), and have CMake 3.14 or later");
	return 0;
}

int plan_read_ctest(struct plan *plan, const char *folder, struct error *error)
{
	char *arguments[] = { "ctest", "--show-only=json-v1", NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], pid;
	size_t size;

	if (access(folder, X_OK) || pipe2(ends, O_CLOEXEC))
		return fail(error, errno, "%s: %s", folder, strerror(errno));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addchdir_np(&actions, folder);
	int code = posix_spawnp(&pid, *arguments, &actions, NULL, arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	char *json = read_to_end(ends[0], &size);

	close(ends[0]);
	if (!code)
		waitpid(pid, NULL, 0);
	int err = code ? fail(error, code, "cannot run ctest there: %s; is CMake installed?",
			      strerror(code))
		       : plan_parse_ctest(plan, json ?: "", error);

	free(json);
	return err ? fail(error, -err, "%s: %s", folder, error->text) : 0;
}
