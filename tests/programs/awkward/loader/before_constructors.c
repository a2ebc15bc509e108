/* Before any library's constructor, sets handlers and a mask, forks, and starts the thread that
 * later does the work. All of it must still hold in main. */
#include "tests/programs/awkward/awkward.h"

#include <semaphore.h>

static pthread_t early_thread;
static sem_t main_began;

static void *work_later(void *unused)
{
	CHECK(sem_wait(&main_began) == 0);
	marked_work(WORK_US);
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(is_blocked(sig) && !is_pending(sig));
	return unused;
}

static void do_nothing(int unused UNUSED)
{
}

static void earliest(void)
{
	EACH_SAMPLING_SIGNAL(sig) {
		handle(sig, count_delivery, 0);
		change_mask(SIG_BLOCK, sig);
	}
	CHECK(status_of(do_nothing, 0) == 0);
	sem_init(&main_began, 0, 0);
	early_thread = start_thread(work_later, NULL);
}

__attribute__((used, section(".preinit_array"))) static void (*run_earliest)(void) = earliest;

int main(void)
{
	sem_post(&main_began);
	burn(BRIEFLY_US);
	join_thread(early_thread);
	EACH_SAMPLING_SIGNAL(sig) {
		CHECK(is_blocked(sig) && raise(sig) == 0 && deliveries[sig] == 0);
		change_mask(SIG_UNBLOCK, sig);
		CHECK(deliveries[sig] == 1);
	}
	return say_ok();
}
