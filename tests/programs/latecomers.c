// Is attached to while it waits, then works in each kind of thread and child and prints how much.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>

#include "tests/programs/measure.h"

#define WORKER(name)                                                                               \
	FRAME static void *name(void *gate)                                                        \
	{                                                                                          \
		if (gate)                                                                          \
			pthread_barrier_wait(gate);                                                \
		MEASURE_CPU(#name, burn(500 * MILLISECOND));                                       \
		return NULL;                                                                       \
	}

WORKER(in_main)
WORKER(in_old_thread)
WORKER(in_new_thread)
WORKER(in_forked_child)
WORKER(in_new_program)
WORKER(in_hidden_thread)

int main(int argc, char **argv)
{
	pthread_barrier_t gate;
	pthread_t thread;

	if (argc > 1)
		return !!in_new_program(NULL);
	pthread_barrier_init(&gate, NULL, 2);
	CHECK(!pthread_create(&thread, NULL, in_old_thread, &gate));
	wait_for_go();
	in_main(&gate);
	pthread_join(thread, NULL);

	CHECK(!pthread_create(&thread, NULL, in_new_thread, NULL));
	pthread_join(thread, NULL);
	// As a library that is loaded later would: past any stand-in.
	__typeof__(pthread_create) *create = dlsym(RTLD_DEFAULT, "pthread_create");
	CHECK(!create(&thread, NULL, in_hidden_thread, NULL));
	pthread_join(thread, NULL);
	if (!fork())
		return !!in_forked_child(NULL);
	if (!fork())
		return execl("/proc/self/exe", argv[0], "again", NULL);
	for (int status; wait(&status) > 0;)
		CHECK(!status);
	return 0;
}
