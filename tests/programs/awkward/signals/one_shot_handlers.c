/* Installs handlers that reset themselves. Each must stay until the program's own signal comes,
 * run once, and leave the default action behind. */
#include "tests/programs/awkward/awkward.h"

static void raise_twice(int sig)
{
	handle(sig, count_delivery, SA_RESETHAND);
	raise(sig);
	CHECK(deliveries[sig] == 1);
	raise(sig);
}

int main(void)
{
	CHECK(status_of(raise_twice, SIGTRAP) == SIGTRAP);
	EACH_SAMPLING_SIGNAL(sig) {
		handle(sig, count_delivery, SA_RESETHAND);
		burn(BRIEFLY_US);
		CHECK(handler_of(sig) == count_delivery && raise(sig) == 0);
		CHECK(deliveries[sig] == 1 && sysv_signal(sig, count_delivery) == SIG_DFL);
		burn(BRIEFLY_US);
		CHECK(raise(sig) == 0 && deliveries[sig] == 2 && handler_of(sig) == SIG_DFL);
	}
	marked_work(WORK_US);
	return say_ok();
}
