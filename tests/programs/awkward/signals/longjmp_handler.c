/* Leaves a SIGALRM handler by siglongjmp 1000 times, from wherever it was busy.
 * The jump does not restore the mask, yet no signal may be left blocked afterwards. */
#include "tests/programs/awkward/awkward.h"

#include <setjmp.h>
#include <sys/time.h>

static sigjmp_buf again;
static volatile sig_atomic_t jumps;

static void on_alarm(int sig UNUSED)
{
	jumps++;
	siglongjmp(again, 1);
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_alarm, .sa_flags = SA_NODEFER };
	struct itimerval once = { .it_value = { 0, 300 } };
	sigset_t mask;
	sigemptyset(&mask);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	sigaction(SIGALRM, &action, NULL);
	sigsetjmp(again, 0);
	if (jumps < 1000) {
		setitimer(ITIMER_REAL, &once, NULL);
		for (;;) {
		}
	}
	sigprocmask(SIG_SETMASK, NULL, &mask);
	for (int sig = 1; sig < NSIG; sig++)
		if (sigismember(&mask, sig) == 1)
			errx(1, "signal %d was left blocked", sig);
	marked_work(WORK_US);
	puts("ok");
}
