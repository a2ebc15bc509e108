/* Overflows its stack and recovers in a handler on an alternate stack, as interpreters do.
 * Without an alternate stack the same overflow must kill it, and the handler must not run. */
#include "tests/programs/awkward/awkward.h"

#include <setjmp.h>

static sigjmp_buf recovered;
static volatile int bottomless = 1;

static void recover(int sig UNUSED)
{
	siglongjmp(recovered, 1);
}

static __attribute__((noinline)) int descend(void)
{
	volatile char frame[256] = { 1 };
	spin(300);
	return bottomless ? descend() + frame[0] : 0;
}

static void *overflow(void *altstack)
{
	if (altstack)
		CHECK(sigaltstack(&(stack_t){ .ss_sp = altstack, .ss_size = 65536 }, NULL) == 0);
	for (volatile int round = 0; round < 20; round++)
		if (!sigsetjmp(recovered, 1))
			descend();
	return NULL;
}

static void overflow_in_thread(int with_altstack)
{
	pthread_attr_t attr;
	pthread_t thread;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	CHECK(!pthread_create(&thread, &attr, overflow,
			      with_altstack ? guarded_memory(65536) : NULL));
	join_thread(thread);
}

int main(void)
{
	handle(SIGSEGV, recover, SA_ONSTACK);
	CHECK(status_of(overflow_in_thread, false) == SIGSEGV);
	overflow_in_thread(true);
	marked_work(WORK_US);
	return say_ok();
}
