/* Calls exec from two threads at once while a third computes, 30 times over. */
#include "tests/programs/awkward/awkward.h"

static char count[16];
static pthread_barrier_t started;

static void *race_to_exec(void *unused)
{
	// Starting a thread fails once an exec has begun.
	pthread_barrier_wait(&started);
	burn(500);
	exec_self(count);
	return unused;
}

int main(int argc, char **argv)
{
	int done = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
	if (done == 30) {
		marked_work(WORK_US);
		return say_ok();
	}
	snprintf(count, sizeof count, "%d", done + 1);
	pthread_barrier_init(&started, NULL, 3);
	start_thread(race_to_exec, NULL);
	start_thread(race_to_exec, NULL);
	pthread_barrier_wait(&started);
	for (;;)
		spin(1000);
}
