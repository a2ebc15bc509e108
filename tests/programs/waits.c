// waits [IDLE_THREADS]
// Waits in four ways and computes, all under alloca frames, and prints how long each phase took.
// Fails if any call is cut short.
#include <alloca.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>

#include "tests/programs/idle.h"

static sem_t semaphore;

FRAME static void in_nanosleep(int milliseconds)
{
	CHECK(!nanosleep(&(struct timespec){ .tv_nsec = milliseconds * MILLISECOND }, NULL));
}

FRAME static void in_poll(int milliseconds)
{
	CHECK(poll(NULL, 0, milliseconds) == 0);
}

FRAME static void in_epoll_wait(int milliseconds)
{
	struct epoll_event event;

	CHECK(epoll_wait(epoll_create1(0), &event, 1, milliseconds) == 0);
}

static void *post_later(void *milliseconds)
{
	CHECK(!usleep(*(int *)milliseconds * 1000));
	sem_post(&semaphore);
	return NULL;
}

FRAME static void in_semaphore(int milliseconds)
{
	pthread_t poster;

	CHECK(!pthread_create(&poster, NULL, post_later, &milliseconds));
	CHECK(!sem_wait(&semaphore));
	pthread_detach(poster);
}

FRAME static void in_compute(int milliseconds)
{
	for (int64_t end = clock_now() + milliseconds * MILLISECOND; clock_now() < end;)
		compute(100000);
}

FRAME static void under_alloca(int depth, void (*phase)(int), int milliseconds)
{
	char *block = alloca(100 + 333 * (size_t)depth);

	KEEP(block);
	if (depth > 1)
		under_alloca(depth - 1, phase, milliseconds);
	else
		phase(milliseconds);
	KEEP(block);
}

static void run_phase(const char *name, void (*phase)(int), int milliseconds)
{
	int64_t start = clock_now();

	under_alloca(3, phase, milliseconds);
	int64_t elapsed = clock_now() - start;
	CHECK(elapsed >= milliseconds * MILLISECOND);
	report(name, elapsed);
}

int main(int argc, char **argv)
{
	CHECK(!sem_init(&semaphore, 0, 0));
	start_idle_threads(argc > 1 ? atoi(argv[1]) : 0);
	wait_for_go();
	run_phase("in_nanosleep", in_nanosleep, 700);
	run_phase("in_poll", in_poll, 800);
	run_phase("in_compute", in_compute, 950);
	run_phase("in_epoll_wait", in_epoll_wait, 900);
	run_phase("in_semaphore", in_semaphore, 750);
	return 0;
}
