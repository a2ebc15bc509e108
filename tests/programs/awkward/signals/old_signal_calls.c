/* Uses the System V and BSD signal calls, which the C library serves without passing through
 * sigaction or sigprocmask. They must agree with the modern calls. */
#include "tests/programs/awkward/awkward.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void use_system_v(int sig)
{
	CHECK(sigset(sig, count_delivery) == SIG_DFL && sighold(sig) == 0);
	burn(BRIEFLY_US);
	CHECK(is_blocked(sig) && !is_pending(sig) && raise(sig) == 0 && deliveries[sig] == 0);
	CHECK(sigrelse(sig) == 0 && deliveries[sig] == 1);
	CHECK(sigset(sig, SIG_HOLD) == count_delivery && sigset(sig, SIG_DFL) == SIG_HOLD);
	burn(BRIEFLY_US);
	CHECK(sigignore(sig) == 0 && handler_of(sig) == SIG_IGN);
}

static void use_bsd(int sig)
{
	struct sigaction action;
	int bit = 1 << (sig - 1);
	CHECK(ssignal(sig, count_delivery) == SIG_IGN && siginterrupt(sig, 1) == 0);
	CHECK(sigaction(sig, NULL, &action) == 0 && !(action.sa_flags & SA_RESTART));
	int before = sigblock(bit);
	burn(BRIEFLY_US);
	CHECK(!(before & bit) && is_blocked(sig) && !is_pending(sig));
	CHECK(sigsetmask(before) & bit);
	CHECK(!is_blocked(sig) && deliveries[sig] == 1);
}

int main(void)
{
	EACH_SAMPLING_SIGNAL(sig) {
		use_system_v(sig);
		use_bsd(sig);
	}
	sigblock(~0);
	marked_work(WORK_US);
	return say_ok();
}
