// V8 names code "TAG:TIER NAME FILE:LINE:COLUMN", with no space after the tier, which may be
// absent.
#include "collector/runtimes/node/node.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define PACKAGES "/node_modules/"

// Returns what follows the tag, or NULL for code that is not a function: a builtin, say.
static char *after_tag(char *text, bool *is_top_level)
{
	static const char *const tags[] = { "Script:",   "Eval:",        "JS:",
					    "Function:", "LazyCompile:", "InterpretedFunction:" };

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		*is_top_level = i < 2;
		if (!strncmp(text, tags[i], strlen(tags[i])))
			return text + strlen(tags[i]);
	}
	return NULL;
}

// Cuts ":NUMBER" off the end.
static bool cut_number(char *text, uint32_t *number)
{
	char *colon = strrchr(text, ':');

	if (!colon || !isdigit((uint8_t)colon[1]) || colon[1 + strspn(colon + 1, "0123456789")])
		return false;
	*number = (uint32_t)strtoul(colon + 1, NULL, 10);
	*colon = '\0';
	return true;
}

// Both a name ("get size") and a file may hold spaces.
static char *space_before_file(char *text)
{
	if (*text == ' ')
		return text;
	return strstr(text, " file://") ?: strstr(text, " /") ?: strstr(text, " [") ?: strrchr(text, ' ');
}

static void classify(struct code_name *name)
{
	static char module[NAMED_TEXT_MAX];
	const char *package = NULL;

	for (const char *at = name->file; (at = strstr(at, PACKAGES)); at++)
		package = at + strlen(PACKAGES);
	if (!strncmp(name->file, "node:", 5))
		name->kind = FRAME_STANDARD_LIBRARY;
	if (!package)
		return;
	const char *end = strchrnul(package, '/');

	if (*package == '@' && *end) // "@scope/name"
		end = strchrnul(end + 1, '/');
	snprintf(module, sizeof(module), "%.*s", (int)(end - package), package);
	name->module = module;
	name->kind = FRAME_PACKAGE;
}

void node_tidy_name(char *text, struct code_name *name)
{
	static char made_up[NAMED_TEXT_MAX];
	bool is_top_level;
	char *function = after_tag(text, &is_top_level), *space;

	if (!function) {
		name->kind = FRAME_STANDARD_LIBRARY;
		return;
	}
	// Interpreted, baseline or optimised, it is one function.
	function += strspn(function, "~^+*'");
	name->name = function;
	if (cut_number(function, &name->start_line) && (space = space_before_file(function))) {
		cut_number(space, &name->start_line); // The first was the column.
		*space++ = '\0';
		name->file = strncmp(space, "file://", 7) ? space : space + 7;
		classify(name);
	}
	if (*function)
		return;
	// Reports go by name, and must not take all anonymous functions for one.
	const char *file = name->file ? basename(name->file) : "";

	if (is_top_level)
		snprintf(made_up, sizeof(made_up), "(script %s)", file);
	else
		snprintf(made_up, sizeof(made_up), "(anonymous %s:%u)", file, name->start_line);
	name->name = made_up;
}
