/* One thread waits for a blocked signal while the others enter and leave the kernel's signal code,
 * where they could take it from under the waiter. With no handler, a wait is never interrupted. */
#include "tests/programs/awkward/awkward.h"

#include <semaphore.h>
#include <stdatomic.h>

enum {
	ROUNDS = 300
};
static sigset_t all;
static sem_t received;
static atomic_bool is_over;

static void *receive(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		EACH_SAMPLING_SIGNAL(sig) {
			CHECK(sigtimedwait(&all, NULL, &(struct timespec){ 50, 0 }) == sig);
			sem_post(&received);
		}
	}
	return unused;
}

static void *change_masks(void *unused)
{
	sigset_t fewer = all;

	sigdelset(&fewer, SIGUSR1);
	while (!is_over) {
		pthread_sigmask(SIG_SETMASK, &fewer, NULL);
		pthread_sigmask(SIG_SETMASK, &all, NULL);
	}
	return unused;
}

int main(void)
{
	marked_work(WORK_US);
	sigfillset(&all);
	sigdelset(&all, SIGALRM);
	alarm(60);
	sigprocmask(SIG_BLOCK, &all, NULL);
	sem_init(&received, 0, 0);
	pthread_t receiver = start_thread(receive, NULL), other = start_thread(change_masks, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		EACH_SAMPLING_SIGNAL(sig) {
			CHECK(kill(getpid(), sig) == 0 && sem_wait(&received) == 0);
		}
	}
	is_over = true;
	join_thread(receiver);
	join_thread(other);
	return say_ok();
}
