// Works below a buffer on the stack whose pages it never touches.
#include <pthread.h>

#include "tests/programs/measure.h"

FRAME static void *hold_buffer(void *unused)
{
	volatile char buffer[20 << 10];

	buffer[0] = 0;
	burn(1000 * MILLISECOND);
	return buffer[0] ? NULL : unused;
}

// A new thread's stack has nothing left from the loader.
int main(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, hold_buffer, NULL) || pthread_join(thread, NULL);
}
