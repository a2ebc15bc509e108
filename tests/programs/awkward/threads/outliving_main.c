/* Ends the main thread first. Another then starts the thread that does the work, and the process
 * must end by itself when the last of them returns. */
#include "tests/programs/awkward/awkward.h"

static pthread_t main_thread;

static void *carry_on(void *unused)
{
	join_thread(main_thread);
	join_thread(start_thread(work_in_thread, NULL));
	say_ok();
	return unused;
}

int main(void)
{
	main_thread = pthread_self();
	start_thread(carry_on, NULL);
	pthread_exit(NULL);
}
