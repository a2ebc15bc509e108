// short_lives [threads COUNT | requests COUNT | processes COUNT PROGRAM]
// Does all its work in threads or programs that each live for less than a sampling period.
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/measure.h"

FRAME static void *brief_work(void *unused)
{
	burn(400 * MICROSECOND);
	return unused;
}

FRAME static void *request(void *unused)
{
	burn(4 * MILLISECOND);
	return unused;
}

static void run_thread(void *work(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, work, NULL));
	CHECK(!pthread_join(thread, NULL));
}

static void run_program(char *path)
{
	pid_t child;
	int status;

	CHECK(!posix_spawn(&child, path, NULL, NULL, (char *[]){ path, NULL }, environ));
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// Without arguments, this is itself such a program.
int main(int argc, char **argv)
{
	if (argc < 3) {
		brief_work(NULL);
		return 0;
	}
	for (int left = atoi(argv[2]); left > 0; left--) {
		if (!strcmp(argv[1], "threads")) {
			run_thread(brief_work);
		} else if (!strcmp(argv[1], "requests")) {
			run_thread(request);
			usleep(80000);
		} else {
			run_program(argv[3]);
		}
	}
	return 0;
}
