/* Handles each sampling signal itself and sends it in every way. The handler must run once for
 * each, with the sender's own details, and never for anything else. */
#include "tests/programs/awkward/awkward.h"

static volatile int code, value;

static void on_signal(int sig, siginfo_t *info, void *context UNUSED)
{
	count_delivery(sig);
	code = info->si_code;
	value = info->si_value.sival_int;
	CHECK(info->si_signo == sig && info->si_pid == getpid());
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(sigaction(sig, &action, NULL) == 0);
	for (int round = 1; round <= 100; round++) {
		marked_work(WORK_US / 100);
		EACH_SAMPLING_SIGNAL(sig) {
			CHECK(raise(sig) == 0 && code == SI_TKILL);
			CHECK(kill(getpid(), sig) == 0 && code == SI_USER);
			CHECK(sigqueue(getpid(), sig, (union sigval){ .sival_int = round }) == 0);
			CHECK(code == SI_QUEUE && value == round);
			CHECK(deliveries[sig] == 3 * round);
		}
	}
	return say_ok();
}
