/* Works on a PTHREAD_STACK_MIN thread with only 1 KiB of its stack left, which is
 * less than a signal frame. The thread must start and must not overflow. */
#include "tests/programs/awkward/awkward.h"

#include <alloca.h>
#include <limits.h>

static void *nearly_full(void *arg)
{
	pthread_attr_t attr;
	void *low;
	size_t size;
	marked_work(1); /* binds its calls while there is room */
	if (pthread_getattr_np(pthread_self(), &attr))
		errx(1, "no stack bounds");
	pthread_attr_getstack(&attr, &low, &size);
	pthread_attr_destroy(&attr);
	char *here = alloca(16);
	volatile char *filler = alloca(here - (char *)low - 1024);
	filler[0] = 42;
	marked_work(WORK_US);
	if (filler[0] != 42)
		errx(1, "the stack was overwritten");
	return arg;
}

int main(void)
{
	pthread_attr_t attr;
	pthread_t thread;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN);
	if (pthread_create(&thread, &attr, nearly_full, NULL))
		errx(1, "no thread");
	pthread_join(thread, NULL);
	puts("ok");
}
