#include "agent/interpose/waits.h"

#include "agent/arch/signals/call.h"
#include "agent/base/next.h"
#include "agent/ring/writer.h"
#include "agent/sampler/trigger.h"
#include "agent/signals/actions.h"
#include "agent/signals/fallback.h"
#include "agent/signals/masks.h"

#include <sys/signalfd.h>

void waits_note(uint64_t set)
{
	if (!(set & SAMPLE_BIT))
		return;
	actions_note_demand();
	fallback_prefer(FALLBACK_SIGNAL_USED);
}

INTERPOSED int signalfd(int fd, const sigset_t *set, int flags)
{
	waits_note(*mask_of(set));
	return (int)with_errno(raw_syscall(SYS_signalfd4, fd, set, sizeof(uint64_t), flags));
}

// The signals whose handlers could end a wait.
static uint64_t find_interrupters(void)
{
	uint64_t open = ~(masks_to_program(masks_real(SIG_BLOCK, 0)) | LIBC_SIGNALS), found = 0;
	struct sigaction action;

	for (int signal = 1; signal < NSIG; signal++)
		if (open & signal_bit(signal) && !actions_change(signal, NULL, &action) &&
		    action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
			found |= signal_bit(signal);
	return found;
}

static struct timespec time_left(const struct timespec *timeout, int64_t since)
{
	int64_t spent = agent_now() - since;
	struct timespec left = { timeout->tv_sec - spent / 1000000000,
				 timeout->tv_nsec - spent % 1000000000 };

	if (left.tv_nsec < 0)
		left = (struct timespec){ left.tv_sec - 1, left.tv_nsec + 1000000000 };
	return left.tv_sec < 0 ? (struct timespec){ 0 } : left;
}

// A thread that only seems to block our signal may take the one that woke this thread. It is sent
// again, but the kernel has ended this wait with EINTR by then. To tell that from a real
// interruption, this waits for those signals too.
static int wait_for_ours(uint64_t set, siginfo_t *info, const struct timespec *timeout)
{
	uint64_t interrupters = find_interrupters();
	sigset_t wider = { { set | interrupters } };
	int64_t start = agent_now();
	int saved_errno = errno, signal = next()->sigtimedwait(&wider, info, timeout);

	while (signal == SAMPLE_SIGNAL
		       ? trigger_is_sample(info)
		       : signal < 0 && errno == EINTR && interrupters == find_interrupters()) {
		struct timespec left = timeout ? time_left(timeout, start) : (struct timespec){ 0 };

		errno = saved_errno;
		signal = next()->sigtimedwait(&wider, info, timeout ? &left : NULL);
	}
	if (signal <= 0 || set & signal_bit(signal))
		return signal;
	agent_syscall(SYS_rt_tgsigqueueinfo, agent.pid, thread_id(), signal, info);
	return (int)with_errno(-EINTR);
}

static bool is_contested(uint64_t set)
{
	waits_note(set);
	return agent.takes_signal && set & SAMPLE_BIT && actions_need_handler() &&
	       (!agent.is_withdrawn || actions_hold_on()) && !agent.forbidden[SYS_rt_sigaction] &&
	       !agent.forbidden[SYS_rt_tgsigqueueinfo];
}

int waits_take_signal(uint64_t set, siginfo_t *info, const struct timespec *timeout)
{
	siginfo_t unused;

	if (!is_contested(set))
		return (int)with_errno(
			raw_syscall(SYS_rt_sigtimedwait, &set, info, timeout, sizeof(set)));
	this_thread.must_finish = actions_hold_on();
	int signal = wait_for_ours(set, info ? info : &unused, timeout);

	this_thread.must_finish = false;
	return signal;
}

INTERPOSED int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
	if (is_contested(*mask_of(set)))
		return waits_take_signal(*mask_of(set), info, timeout);
	CALL_KEEP_FIRST(SYS_rt_sigtimedwait, next()->sigtimedwait, set);
	return next()->sigtimedwait(set, info, timeout);
}

INTERPOSED int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
	return sigtimedwait(set, info, NULL);
}

INTERPOSED int sigwait(const sigset_t *set, int *signal)
{
	int taken;

	do
		taken = sigtimedwait(set, NULL, NULL);
	while (taken < 0 && errno == EINTR);
	if (taken < 0)
		return errno;
	*signal = taken;
	return 0;
}
