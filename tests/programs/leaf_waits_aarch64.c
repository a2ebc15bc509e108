// Threads that wait in functions of libc that have no frame, so that only x30 names their callers.
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/programs/measure.h"

#define WAIT(word) KEEP(syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, NULL))

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static int never[2];

FRAME static void with_one_call(void)
{
	WAIT(never);
}

FRAME static void with_two_calls(void)
{
	WAIT(never);
	WAIT(never + 1);
}

FRAME static void behind_a_pointer(void)
{
	WAIT(never + 1);
}

FRAME static void with_a_pointer(void)
{
	static long (*volatile pointer)(long, ...) = syscall;

	KEEP(pointer(SYS_futex, never, FUTEX_WAIT_PRIVATE, 0, NULL));
}

FRAME static void *by_indirect(void *unused)
{
	with_a_pointer();
	return unused;
}

FRAME static void *by_itself(void *unused)
{
	WAIT(never);
	return unused;
}

FRAME static void *by_once(void *unused)
{
	with_one_call();
	return unused;
}

FRAME static void *by_twice(void *unused)
{
	with_two_calls();
	return unused;
}

// Its own address is close by, and its own wait would fit.
FRAME static void *by_pointer(void *unused)
{
	static void (*volatile pointer)(void) = behind_a_pointer;

	pointer();
	WAIT(never);
	return unused;
}

FRAME static void *by_mutex(void *unused)
{
	pthread_mutex_lock(&held);
	return unused;
}

int main(void)
{
	void *(*const ways[])(void *) = { by_itself,  by_once,     by_twice,
					  by_pointer, by_indirect, by_mutex };
	pthread_t thread;

	pthread_mutex_lock(&held);
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
		pthread_create(&thread, NULL, ways[i], NULL);
	return usleep(500000);
}
