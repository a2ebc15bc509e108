/* Reads every signal's action, as a runtime does before it takes a free one. None may have a
 * handler at the start, what is set must be read back, and bad requests must fail. */
#include "tests/programs/awkward/awkward.h"

static void check_round_trip(int sig, int flags)
{
	enum {
		KNOWN = SA_RESTART | SA_ONSTACK | SA_NODEFER | SA_SIGINFO
	};
	struct sigaction got, set = { .sa_handler = count_delivery, .sa_flags = flags };
	set.sa_mask = only(sig == SIGTRAP ? SIGURG : SIGTRAP);
	CHECK(sigaction(sig, &set, NULL) == 0 && sigaction(sig, NULL, &got) == 0);
	CHECK(got.sa_handler == count_delivery && (got.sa_flags & KNOWN) == flags);
	for (int other = 1; other < NSIG; other++)
		CHECK(sigismember(&got.sa_mask, other) == sigismember(&set.sa_mask, other));
}

int main(void)
{
	struct sigaction action;
	for (int sig = 1; sig < NSIG; sig++) {
		if (sigaction(sig, NULL, &action) || sig == SIGKILL || sig == SIGSTOP)
			continue;
		CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
		check_round_trip(sig, 0);
		check_round_trip(sig, SA_RESTART | SA_ONSTACK | SA_NODEFER);
	}
	CHECK(sigaction(SIGKILL, &action, NULL) == -1 && errno == EINVAL);
	CHECK(sigaction(NSIG, &action, NULL) == -1 && sigaction(-1, NULL, &action) == -1);
	CHECK(signal(SIGTRAP, SIG_ERR) == SIG_ERR && signal(SIGURG, SIG_ERR) == SIG_ERR);
	CHECK(sigprocmask(99, &action.sa_mask, NULL) == -1 && errno == EINVAL);
	CHECK(pthread_sigmask(99, &action.sa_mask, NULL) == EINVAL && !is_blocked(SIGTRAP));
	marked_work(WORK_US);
	for (int sig = 1; sig < NSIG; sig++)
		CHECK(deliveries[sig] == 0);
	return say_ok();
}
