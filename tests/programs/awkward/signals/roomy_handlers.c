/* Needs a megabyte of stack in its handlers. It has no alternate stack, so with or without
 * SA_ONSTACK they must run on the thread's own. */
#include "tests/programs/awkward/awkward.h"

static void use_much_stack(int sig)
{
	volatile char room[1 << 20];
	for (size_t at = sizeof room; at > 0; at -= 512)
		room[at - 1] = (char)sig;
	burn(BRIEFLY_US / 2);
	CHECK(room[511] == sig);
	count_delivery(sig);
}

static void try_signal(int sig)
{
	handle(sig, use_much_stack, 0);
	raise(sig);
	handle(sig, use_much_stack, SA_ONSTACK);
	raise(sig);
	CHECK(deliveries[sig] == 2);
}

int main(void)
{
	try_signal(SIGUSR1);
	try_signal(SIGSEGV);
	EACH_SAMPLING_SIGNAL(sig)
		try_signal(sig);
	marked_work(WORK_US);
	return say_ok();
}
