/* Blocks every signal in every thread and has one thread wait for them, as servers do. That thread
 * must get each signal sent to the process, with its sender, and no other. */
#include "tests/programs/awkward/awkward.h"

#include <semaphore.h>

enum {
	ROUNDS = 20
};
static sigset_t all;
static sem_t received;

static void *receive(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		EACH_SAMPLING_SIGNAL(sig) {
			siginfo_t info;
			burn(500);
			CHECK(sigwaitinfo(&all, &info) == sig);
			CHECK(info.si_code == SI_USER && info.si_pid == getpid());
			sem_post(&received);
		}
	}
	return unused;
}

int main(void)
{
	sigfillset(&all);
	sigdelset(&all, SIGALRM);
	alarm(60);
	sigprocmask(SIG_BLOCK, &all, NULL);
	sem_init(&received, 0, 0);
	pthread_t receiver = start_thread(receive, NULL),
		  worker = start_thread(work_in_thread, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		EACH_SAMPLING_SIGNAL(sig) {
			burn(500);
			CHECK(kill(getpid(), sig) == 0 && sem_wait(&received) == 0);
		}
	}
	join_thread(receiver);
	join_thread(worker);
	return say_ok();
}
