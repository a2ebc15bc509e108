// Works in a thread, a forked child, a thread of that child, a spawned program, an orphan and,
// last, a new image of itself. Each prints its CPU time under the name of its function.
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/programs/measure.h"

#define WORKER(name)                                                                               \
	FRAME static void *name(void *unused)                                                      \
	{                                                                                          \
		MEASURE_CPU(#name, burn(250 * MILLISECOND));                                       \
		return unused;                                                                     \
	}

WORKER(in_thread)
WORKER(in_child)
WORKER(in_thread_of_child)
WORKER(in_orphan)
WORKER(in_spawned)
WORKER(after_exec)

static void run_thread(void *(*routine)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, routine, NULL));
	CHECK(!pthread_join(thread, NULL));
}

static void run_child(void)
{
	in_child(NULL);
	run_thread(in_thread_of_child);
	if (fork() == 0)
		in_orphan(NULL);
	_exit(0);
}

int main(int argc, char **argv)
{
	int alive[2];
	pid_t spawned;
	char byte;

	if (argc > 1) {
		(strcmp(argv[1], "spawned") ? after_exec : in_spawned)(NULL);
		return 0;
	}
	wait_for_go();
	run_thread(in_thread);

	// The pipe closes when the last descendant, the orphan included, has ended.
	CHECK(!pipe(alive));
	if (fork() == 0)
		run_child();
	CHECK(!posix_spawn(&spawned, argv[0], NULL, NULL, (char *[]){ argv[0], "spawned", NULL },
			   environ));
	close(alive[1]);
	CHECK(read(alive[0], &byte, 1) == 0);
	while (wait(NULL) > 0)
		continue;
	CHECK(!execl(argv[0], argv[0], "replaced", NULL));
}
