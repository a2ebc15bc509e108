// shrinking_library PATH MICROSECONDS: works in a library, cuts its file to nothing, and works on.
#include "tests/programs/awkward/awkward.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	long (*count)(void) = (long (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "plugin_count");

	for (long end = thread_cpu_us() + strtol(argv[2], NULL, 10); thread_cpu_us() < end;)
		count();
	CHECK(truncate(argv[1], 0) == 0);
	marked_work(WORK_US);
	_exit(say_ok());
}
