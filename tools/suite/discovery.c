#include "tools/input/selection.h"
#include "tools/suite/suite.h"

#include <fnmatch.h>
#include <unistd.h>

// Of a program's or a script's path.
#define USUAL_TESTS                                                                                \
	"(^|/)(t|tests?)/[^/]+$|(^|/)((lt-)?[Tt]est|check[-_]|tst[-_])[^/]*$|"                     \
	"([-_.](t|(unit)?tests?|spec)|Tests?)(\\.[a-z]+)?$"
#define NEVER_TESTS                                                                                \
	"@(test|tap-driver*|?(run|all)?([-_])tests?(.*)|libtool|missing|compile|depcomp)"
#define INTERPRETERS "@(?(ba|da|k|z)sh|perl|python|ruby|node|lua|php|tclsh)*([0-9.])"
#define INLINE_PROGRAM "-*([a-z])[ceEm]"

int discovery_start(struct suite *suite, struct error *error)
{
	int err = pattern_compile(suite->settings->pattern ?: USUAL_TESTS, &suite->pattern, error);

	return err ? fail(error, -err, "--test-pattern: %s", error->text) : 0;
}

static bool is_like(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH);
}

// The script, if the program is an interpreter that has one.
static const char *subject_of(char *const *arguments)
{
	if (!is_like(INTERPRETERS, basename(*arguments)))
		return *arguments;
	for (char *const *word = arguments + 1; *word; word++) {
		if (**word != '-')
			return *word;
		if (is_like(INLINE_PROGRAM, *word) && strcmp(*word, "-e") != 0)
			break;
		// To a shell, -e is only a flag.
		if (!strcmp(*word, "-e") && !is_like("*sh", *arguments))
			break;
		word += !strcmp(*word, "-I") && word[1];
	}
	return *arguments;
}

static char *name_by_habit(const struct suite *suite, char *const *arguments)
{
	const char *subject = subject_of(arguments);

	// Automake's drivers say which test they run.
	if (is_like("@(test|tap)-driver*", basename(subject)))
		for (char *const *word = arguments; *word && word[1]; word++)
			if (!strcmp(*word, "--test-name"))
				return xstrdup(word[1]);
	if (is_like(NEVER_TESTS, basename(subject)) ||
	    regexec(&suite->pattern, subject, 0, NULL, 0))
		return NULL;
	return xstrdup(subject);
}

static char *name_by_pattern(const struct suite *suite, char *const *arguments)
{
	VEC(char) line = { 0 };
	regmatch_t parts[2];
	char *name = NULL;

	do {
		for (const char *c = *arguments; *c; c++)
			vec_push(&line, *c);
		vec_push(&line, arguments[1] ? ' ' : '\0');
	} while (*++arguments);
	if (!regexec(&suite->pattern, line.items, ARRAY_SIZE(parts), parts, 0))
		name = parts[1].rm_eo > parts[1].rm_so
			       ? xasprintf("%.*s", parts[1].rm_eo - parts[1].rm_so,
					   line.items + parts[1].rm_so)
			       : xstrdup(line.items);
	vec_free(&line);
	return name;
}

// The same test should have the same name in another checkout.
static const char *relative(const char *name)
{
	char *here = *name == '/' ? getcwd(NULL, 0) : NULL;
	size_t length = here ? strlen(here) : 0;

	if (here && !strncmp(name, here, length) && name[length] == '/')
		name += length + 1;
	free(here);
	return name + (strncmp(name, "./", 2) ? 0 : 2);
}

struct output *discovery_place(void *context, int pid, char *const *arguments,
			       struct output *current)
{
	struct suite *suite = context;

	// What a test starts is part of it.
	if (!suite->runner || current != suite->runner->output)
		return NULL;
	char *name = suite->settings->pattern ? name_by_pattern(suite, arguments)
					      : name_by_habit(suite, arguments);

	if (!name)
		return NULL;
	char *unique = unique_name(&suite->found_names, relative(name));
	struct output *output = run_adopt(suite, unique, pid, arguments);

	free(unique);
	free(name);
	return output;
}
