/* Blocks every signal, works, then collects signals with sigwait and signalfd.
 * Only the two it sent to itself may be there. */
#include "tests/programs/awkward/awkward.h"

#include <sys/signalfd.h>

int main(void)
{
	struct signalfd_siginfo info;
	sigset_t all;
	int sig = 0;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	int fd = signalfd(-1, &all, SFD_NONBLOCK);
	if (fd < 0)
		err(1, "signalfd");
	marked_work(WORK_US);
	kill(getpid(), SIGUSR1);
	if (sigwait(&all, &sig) || sig != SIGUSR1)
		errx(1, "sigwait gave signal %d", sig);
	kill(getpid(), SIGUSR2);
	if (read(fd, &info, sizeof info) != sizeof info)
		err(1, "read");
	if (info.ssi_signo != SIGUSR2 || read(fd, &info, sizeof info) > 0)
		errx(1, "signalfd gave signal %u", info.ssi_signo);
	puts("ok");
}
