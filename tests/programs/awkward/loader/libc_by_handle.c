/* Sets a handler for each sampling signal through a function that it looks up in libc itself, as
 * ctypes and other foreign function interfaces do. No handler may run. */
#include "tests/programs/awkward/awkward.h"

#include <dlfcn.h>

static const char *const names[] = { "libc.so.6", "libpthread.so.0", "librt.so.1" };

static void handle_through(int library)
{
	sighandler_t (*set_handler)(int, sighandler_t) =
		dlsym(dlopen(names[library], RTLD_NOW), "signal");

	CHECK(set_handler != NULL);
	burn(BRIEFLY_US);
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(set_handler(sig, count_delivery) == SIG_DFL);
	burn(3 * BRIEFLY_US);
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(!deliveries[sig]);
}

int main(void)
{
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		CHECK(status_of(handle_through, (int)i) == 0);
	CHECK(dlopen(names[0], RTLD_NOW) != NULL); /* That alone ends no samples. */
	marked_work(WORK_US);
	return say_ok();
}
