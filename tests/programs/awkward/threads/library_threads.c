/* Has the C library start threads for it, for a timer's callback and for asynchronous input. They
 * begin with every signal blocked; the callback unblocks them and works. */
#include "tests/programs/awkward/awkward.h"

#include <aio.h>
#include <semaphore.h>

static sem_t done;

static void on_timer(union sigval unused UNUSED)
{
	sigset_t none;
	burn(BRIEFLY_US);
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(!is_pending(sig));
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	marked_work(WORK_US);
	sem_post(&done);
}

int main(void)
{
	static char buffer[1 << 20];
	struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer };
	struct aiocb request = { .aio_fildes = open("/dev/zero", O_RDONLY),
				 .aio_buf = buffer,
				 .aio_nbytes = sizeof buffer };
	timer_t timer;
	sem_init(&done, 0, 0);
	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	CHECK(timer_settime(timer, 0, &(struct itimerspec){ .it_value = { 0, 1 } }, NULL) == 0);
	CHECK(aio_read(&request) == 0 &&
	      aio_suspend((const struct aiocb *[]){ &request }, 1, NULL) == 0);
	CHECK(aio_return(&request) == sizeof buffer && sem_wait(&done) == 0);
	return say_ok();
}
