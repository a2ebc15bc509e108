#include "tools/remote/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

int library_load(const char *file, const char *package, const struct library_function *functions,
		 struct error *error)
{
	void *library = dlopen(file, RTLD_LAZY);

	if (!library)
		return fail(error, ELIBACC, "%s; install %s", dlerror(), package);
	for (; functions->name; functions++) {
		void *address = dlsym(library, functions->name);

		if (!address)
			return fail(error, ELIBBAD, "%s lacks %s; install a newer %s", file,
				    functions->name, package);
		memcpy(functions->pointer, &address, sizeof(address));
	}
	return 0;
}
