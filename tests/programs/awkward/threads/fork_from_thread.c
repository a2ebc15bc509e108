/* Forks from a second thread, whose stack becomes the child's only one. The child works there and
 * in a new thread, and ends by returning from the thread's routine. */
#include "tests/programs/awkward/awkward.h"

static void *split(void *unused)
{
	pid_t child = fork();
	if (child == 0) {
		marked_work(WORK_US / 4);
		return join_thread(start_thread(work_in_thread, NULL));
	}
	CHECK(wait_status(child) == 0);
	return unused;
}

int main(void)
{
	join_thread(start_thread(split, NULL));
	return say_ok();
}
