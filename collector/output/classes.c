#include "collector/output/classes.h"

#include "common/base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// In libstdc++ and libc++. The first template argument of each is the type.
static const char *const makers[] = {
	"make_unique<",     "make_unique_for_overwrite<", "allocator<", "new_allocator<",
	"__new_allocator<", "__libcpp_allocate<",         NULL,
};

// What make_shared asks its allocator for.
static const char *const wrappers[] = { "_Sp_counted_ptr_inplace<", "__shared_ptr_emplace<", NULL };

static bool skip(const char **text, const char *prefix)
{
	bool matches = !strncmp(*text, prefix, strlen(prefix));

	*text += matches ? strlen(prefix) : 0;
	return matches;
}

static char *first_argument(const char *name, const char *const *templates)
{
	if (!skip(&name, "std::") && !skip(&name, "__gnu_cxx::"))
		return NULL;
	skip(&name, "__1::");
	while (*templates && !skip(&name, *templates))
		templates++;
	int length = 0;

	for (int depth = 0; *templates && name[length]; length++) {
		if (!depth && (name[length] == ',' || name[length] == '>'))
			return xasprintf("%.*s", length - (length && name[length - 1] == ' '),
					 name);
		depth += (strchr("<([{", name[length]) != NULL) -
			 (strchr(">)]}", name[length]) != NULL);
	}
	return NULL;
}

char *class_allocated_by(const char *function)
{
	char *type = first_argument(function, makers);
	char *wrapped = type ? first_argument(type, wrappers) : NULL;

	if (wrapped)
		free(type);
	return wrapped ? wrapped : type;
}
