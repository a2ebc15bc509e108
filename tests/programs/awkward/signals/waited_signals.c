/* Blocks the sampling signals, sends them to itself, works, and collects them in every way.
 * Each must be pending until then and be there exactly once. */
#include "tests/programs/awkward/awkward.h"

#include <sys/signalfd.h>

enum way {
	SIGWAIT,
	SIGWAITINFO,
	SIGNALFD,
	UNBLOCK,
	WAYS
};

static void collect(int sig, enum way way)
{
	sigset_t set = only(sig);
	struct signalfd_siginfo read_info[2];
	siginfo_t info;
	int got, fd;
	switch (way) {
	case SIGWAIT:
		CHECK(sigwait(&set, &got) == 0 && got == sig);
		break;
	case SIGWAITINFO:
		CHECK(sigwaitinfo(&set, &info) == sig && info.si_pid == getpid());
		break;
	case SIGNALFD:
		fd = signalfd(-1, &set, SFD_NONBLOCK);
		CHECK(read(fd, read_info, sizeof read_info) == sizeof read_info[0]);
		CHECK(read_info[0].ssi_pid == (unsigned)getpid());
		close(fd);
		break;
	default:
		deliveries[sig] = 0;
		change_mask(SIG_UNBLOCK, sig);
		CHECK(deliveries[sig] == 1);
		change_mask(SIG_BLOCK, sig);
	}
	burn(BRIEFLY_US / 2);
	CHECK(!is_pending(sig));
	CHECK(sigtimedwait(&set, &info, &(struct timespec){ 0 }) == -1 && errno == EAGAIN);
}

int main(void)
{
	EACH_SAMPLING_SIGNAL(sig) {
		handle(sig, count_delivery, 0);
		change_mask(SIG_BLOCK, sig);
		for (int round = 0; round < 2 * WAYS; round++) {
			CHECK((round % 2 ? raise(sig) : kill(getpid(), sig)) == 0);
			burn(BRIEFLY_US / 2);
			CHECK(is_pending(sig));
			collect(sig, round / 2);
		}
	}
	marked_work(WORK_US);
	return say_ok();
}
