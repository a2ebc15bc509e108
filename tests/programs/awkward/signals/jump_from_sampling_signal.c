/* Leaves its own handlers for the sampling signals and for a fault by siglongjmp, again and again.
 * The mask must be as saved, and later work must still be seen. */
#include "tests/programs/awkward/awkward.h"

#include <setjmp.h>

static sigjmp_buf again;

static void leave(int sig)
{
	count_delivery(sig);
	siglongjmp(again, 1);
}

static void jump_often(int sig)
{
	handle(sig, leave, 0);
	sigsetjmp(again, 1);
	CHECK(!is_blocked(sig));
	burn(20);
	if (deliveries[sig] < 300)
		CHECK(raise(sig) != 0);
}

int main(void)
{
	jump_often(SIGSEGV);
	EACH_SAMPLING_SIGNAL(sig)
		jump_often(sig);
	marked_work(WORK_US);
	return say_ok();
}
