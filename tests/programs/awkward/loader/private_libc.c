/* Loads a library that binds straight to the C library, past anything preloaded, and lets it reset
 * every signal: once with RTLD_DEEPBIND and once in a namespace of its own. */
#include "tests/programs/awkward/awkward.h"

#include <dlfcn.h>

static void reset_through_plugin(int own_namespace)
{
	const char *path = beside_self("libplugin.so");
	void *plugin = own_namespace ? dlmopen(LM_ID_NEWLM, path, RTLD_NOW)
				     : dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
	CHECK(plugin != NULL);
	((void (*)(void))dlsym(plugin, "plugin_reset_signals"))();
	burn(3 * BRIEFLY_US);
}

int main(void)
{
	CHECK(status_of(reset_through_plugin, false) == 0 &&
	      status_of(reset_through_plugin, true) == 0);
	marked_work(WORK_US);
	return say_ok();
}
