// plugin_host FIRST.so SECOND.so
// Loads, runs and unloads two libraries in turn, twice, and insists that they share an address.
#include <dlfcn.h>

#include "tests/programs/measure.h"

INLINED int64_t run_plugin(const char *path)
{
	static void (*previous)(void);
	void *library = dlopen(path, RTLD_NOW);

	CHECK(library);
	void (*run)(void) = (void (*)(void))dlsym(library, "plugin_run");
	CHECK(run && (!previous || run == previous));
	previous = run;

	int64_t start = cpu_time();
	run();
	int64_t spent = cpu_time() - start;

	CHECK(!dlclose(library));
	return spent;
}

FRAME static int64_t run_first(const char *path)
{
	return run_plugin(path);
}

FRAME static int64_t run_second(const char *path)
{
	return run_plugin(path);
}

int main(int argc, char **argv)
{
	int64_t first = 0, second = 0;

	CHECK(argc == 3);
	for (int round = 0; round < 2; round++) {
		first += run_first(argv[1]);
		second += run_second(argv[2]);
	}
	report("first", first);
	report("second", second);
	return 0;
}
