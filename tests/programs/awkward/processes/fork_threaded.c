/* Forks 40 times while another thread allocates. Every child must be able to
 * allocate and exit normally; the last child does the marked work. */
#include "tests/programs/awkward/awkward.h"

#include <stdatomic.h>

static atomic_int stop;

static void *allocate(void *arg)
{
	while (!stop) {
		void *volatile block = malloc(5000);
		free(block);
	}
	return arg;
}

int main(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, allocate, NULL))
		errx(1, "no thread");
	for (int left = 39; left >= 0; left--) {
		int status = -1;
		pid_t child = fork();
		if (child == 0) {
			alarm(5);
			void *volatile block = malloc(1 << 20);
			free(block);
			if (left == 0)
				marked_work(WORK_US);
			exit(7);
		}
		if (left == 0)
			stop = 1;
		if (child < 0 || waitpid(child, &status, 0) != child)
			err(1, "fork or wait");
		if (status != 7 << 8)
			errx(1, "child ended with status %#x", status);
	}
	pthread_join(thread, NULL);
	puts("ok");
}
