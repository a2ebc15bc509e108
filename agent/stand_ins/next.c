#include "agent/stand_ins/next.h"

#include <stdatomic.h>

const struct next *next(void)
{
	static struct next functions;
	static atomic_bool found;

	if (!found) {
#define X(name) functions.name = dlsym(RTLD_NEXT, #name);
		NEXT_FUNCTIONS(X)
#undef X
		found = true;
	}
	return &functions;
}
