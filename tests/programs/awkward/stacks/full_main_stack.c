/* Works on the main thread with about 1 KiB left before the stack's limit. */
#include "tests/programs/awkward/awkward.h"

#include <alloca.h>
#include <sys/resource.h>

static __attribute__((noinline)) bool work_near(const char *low)
{
	volatile char *filler = alloca((char *)alloca(16) - low - 1024);
	filler[0] = 42;
	marked_work(WORK_US);
	return filler[0] == 42;
}

int main(void)
{
	pthread_attr_t attr;
	void *low;
	size_t size;
	marked_work(1); /* binds its calls while there is room */
	CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 }) == 0);
	CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
	pthread_attr_getstack(&attr, &low, &size);
	CHECK(work_near(low));
	return say_ok();
}
