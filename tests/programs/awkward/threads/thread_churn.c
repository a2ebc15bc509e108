/* Starts 3000 threads that end by returning or by pthread_exit, and work on in a key's destructor.
 * The address space must not grow with their number. */
#include "tests/programs/awkward/awkward.h"

static pthread_key_t key;

static void linger(void *unused UNUSED)
{
	spin(20000);
}

static void *end_soon(void *by_exit)
{
	pthread_setspecific(key, &key);
	if (by_exit)
		pthread_exit(NULL);
	return NULL;
}

static long pages_after(int threads)
{
	char text[64] = "";
	for (int i = 0; i < threads; i++)
		join_thread(start_thread(end_soon, i % 2 ? "" : NULL));
	int fd = open("/proc/self/statm", O_RDONLY);
	CHECK(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
	return strtol(text, NULL, 10);
}

int main(void)
{
	pthread_key_create(&key, linger);
	long before = pages_after(100);
	CHECK(pages_after(2900) - before < 1000);
	marked_work(WORK_US);
	return say_ok();
}
