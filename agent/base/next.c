#include "agent/base/next.h"

#include "agent/base/modules.h"

#include <stdatomic.h>
#include <string.h>

typedef void *__attribute__((may_alias)) pointer;

struct next next_found;

const struct next *next(void)
{
#define X(name, ...) #name "\0"
	static const char names[] = NEXT_FUNCTIONS(X) KEPT_WAITS(X);
#undef X
	static atomic_bool found;
	pointer *field = (pointer *)&next_found;

	if (found)
		return &next_found;
	for (const char *name = names; *name; name += strlen(name) + 1)
		*field++ = dlsym(RTLD_NEXT, name);
	found = true;
	return &next_found;
}

static void check_libc(const struct module *module, void *holds_all)
{
	const pointer *fields = (const pointer *)&next_found;
	size_t count = 0;

	while (count < sizeof(struct next) / sizeof(*fields) &&
	       module_holds(module, (uintptr_t)fields[count]))
		count++;
	*(bool *)holds_all |= count == sizeof(struct next) / sizeof(*fields);
}

bool next_is_libc(void)
{
	bool holds_all = false;

	next();
	modules_visit(check_libc, &holds_all);
	return holds_all;
}

int next_sigaction(int signal, const struct sigaction *action)
{
	return next_found.sigaction(signal, action, NULL);
}
