/* Two threads load, call and unload a library without pause, finding it by $ORIGIN. It must really
 * be gone in the end, and the loader must have no error waiting that the program did not cause. */
#include "tests/programs/awkward/awkward.h"

#include <dlfcn.h>

#define PLUGIN "$ORIGIN/libplugin.so"

static void *reload(void *unused)
{
	for (int round = 0; round < 200; round++) {
		void *plugin = dlopen(PLUGIN, round % 2 ? RTLD_NOW : RTLD_LAZY);
		CHECK(plugin != NULL);
		long (*count)(void) = (long (*)(void))dlsym(plugin, "plugin_count");
		long first = count();
		CHECK(count() == first + 1 && dlclose(plugin) == 0);
	}
	return unused;
}

int main(void)
{
	CHECK(dlerror() == NULL);
	pthread_t other = start_thread(reload, NULL);
	reload(NULL);
	join_thread(other);
	CHECK(dlopen(PLUGIN, RTLD_NOW | RTLD_NOLOAD) == NULL);

	CHECK(dlopen("no-such-library.so", RTLD_NOW) == NULL);
	join_thread(start_thread(work_in_thread, NULL));
	change_mask(SIG_BLOCK, SIGUSR1);
	CHECK(dlerror() != NULL);
	return say_ok();
}
