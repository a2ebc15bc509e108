// Handlers that the check of the agent's handler must object to, and one that it must accept.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define KEPT static __attribute__((noinline, used))

static void *volatile block;
static void (*volatile hook)(void);

KEPT void allocate(void)
{
	block = malloc(1);
}

KEPT void by_tail_call(void)
{
	allocate();
}

KEPT void through_two_calls(void)
{
	by_tail_call();
	block = NULL;
}

KEPT void on_a_cold_path(int signal)
{
	if (__builtin_expect(!signal, 0)) {
		perror("no signal");
		abort();
	}
}

KEPT void through_a_pointer(void)
{
	hook();
	block = NULL;
}

KEPT void through_dynamic_tls(void)
{
	static __thread volatile int calls;

	calls = calls + 1;
}

KEPT void harmless(void)
{
	block = (void *)pthread_self();
}
