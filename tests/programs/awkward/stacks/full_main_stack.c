/* Works on the main thread with about 1 KiB left before the stack's limit. */
#include "tests/programs/awkward/awkward.h"

#include <alloca.h>
#include <sys/resource.h>

int main(void)
{
	struct rlimit limit;
	pthread_attr_t attr;
	void *low;
	size_t size;
	marked_work(1); /* binds its calls while there is room */
	CHECK(getrlimit(RLIMIT_STACK, &limit) == 0);
	limit.rlim_cur = 1 << 20;
	CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
	CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
	pthread_attr_getstack(&attr, &low, &size);
	{
		volatile char filler[(char *)alloca(16) - (char *)low - 1024];
		filler[0] = 42;
		marked_work(WORK_US);
		if (filler[0] != 42)
			return 1;
	}
	syscall(SYS_exit_group, say_ok());
}
