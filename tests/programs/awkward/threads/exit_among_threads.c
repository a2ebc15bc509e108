/* Returns from main while other threads compute and start more threads, and works in an exit
 * handler. The status must be main's. */
#include "tests/programs/awkward/awkward.h"

static void *idle(void *unused)
{
	return unused;
}

static void *keep_starting(void *unused)
{
	for (;;) {
		join_thread(start_thread(idle, NULL));
		spin(50000);
	}
	return unused;
}

static void last_work(void)
{
	marked_work(WORK_US);
	say_ok();
}

int main(void)
{
	atexit(last_work);
	start_thread(keep_starting, NULL);
	start_thread(keep_starting, NULL);
}
