// Passes once through each kind of frame, briefly enough to be followed an instruction at a time.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static volatile size_t room = 600;

FRAME static void format(int number)
{
	char *text = malloc(64);

	snprintf(text, 64, "%d %s %.2f", number, "text", number / 3.0);
	KEEP(strlen(text));
	free(text);
}

FRAME static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

FRAME static void under_alloca(void)
{
	int *numbers = alloca(room);

	for (int i = 0; i < 4; i++)
		numbers[i] = 9 - i;
	qsort(numbers, 4, sizeof(*numbers), compare);
	KEEP(getppid());
}

FRAME static void realigned(void)
{
	_Alignas(64) char block[64], varying[room];

	KEEP(block);
	KEEP(varying);
	under_alloca();
	KEEP(block);
}

FRAME static void handler(int signal)
{
	struct timespec now;

	KEEP(clock_gettime(CLOCK_MONOTONIC_COARSE, &now) + signal);
}

FRAME static void *thread_main(void *argument)
{
	under_alloca();
	return argument;
}

int main(void)
{
	pthread_t thread;

	format(7);
	realigned();
	under_alloca();
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

	if (!child)
		_exit(0);
	return waitpid(child, NULL, 0) != child;
}
