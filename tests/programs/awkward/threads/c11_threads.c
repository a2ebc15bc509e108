/* Starts its threads with thrd_create, which does not pass through pthread_create. */
#include "tests/programs/awkward/awkward.h"

#include <threads.h>

static int work(void *leave_early)
{
	marked_work(WORK_US / 2);
	if (leave_early)
		thrd_exit(-2);
	return -1;
}

int main(void)
{
	thrd_t first, second;
	int result;
	CHECK(thrd_create(&first, work, NULL) == thrd_success);
	CHECK(thrd_create(&second, work, "") == thrd_success);
	CHECK(thrd_join(first, &result) == thrd_success && result == -1);
	CHECK(thrd_join(second, &result) == thrd_success && result == -2);
	return say_ok();
}
