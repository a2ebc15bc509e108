/* Defines functions of the C library itself, as bash does with getenv and test doubles do with
 * sockets and clocks. They work only once main has begun, and only the program may call them. */
#include "tests/programs/awkward/awkward.h"

#include <sys/socket.h>

static int foreign_calls;

int socket(int domain UNUSED, int type UNUSED, int protocol UNUSED)
{
	return -++foreign_calls;
}

int close(int fd UNUSED)
{
	return -++foreign_calls;
}

void *mmap(void *address UNUSED, size_t length UNUSED, int protection UNUSED, int flags UNUSED,
	   int fd UNUSED, off_t offset UNUSED)
{
	foreign_calls++;
	return MAP_FAILED;
}

char *getenv(const char *name UNUSED)
{
	return NULL;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	foreign_calls += clock != CLOCK_THREAD_CPUTIME_ID;
	return (int)syscall(SYS_clock_gettime, clock, now);
}

static void work_in_child(int unused UNUSED)
{
	join_thread(start_thread(work_in_thread, NULL));
	CHECK(foreign_calls == 0);
}

int main(void)
{
	CHECK(status_of(work_in_child, 0) == 0 && foreign_calls == 0);
	return say_ok();
}
