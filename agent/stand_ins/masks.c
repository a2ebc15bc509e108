// Signal masks. Our signal stays unblocked whatever the program asks for.
//
// That the program believes it blocked is kept in the real mask, in the bit of a signal that Linux
// never sends: the proxy. So the belief follows the mask through siglongjmp(), swapcontext(),
// handlers, vfork() and new threads with no help from us. The bit normally stands for both signals;
// `proxy_excludes` says when the program blocked only one of the two.
//
// If a genuine signal comes while the program believes it blocked, the thread is parked: the signal
// is really blocked and sent again, and sampling pauses until the program has taken it.
#include "agent/agent.h"
#include "agent/stand_ins/next.h"

// glibc keeps these two for cancellation and setuid(), and lets nobody block them.
#define LIBC_SIGNALS (signal_bit(32) | signal_bit(33))
#define FIRST_REAL_TIME_SIGNAL signal_bit(34)

static uint64_t both(void)
{
	return agent.signal ? signal_bit(agent.signal) | signal_bit(PROXY_SIGNAL) : 0;
}

uint64_t masks_to_real(uint64_t wanted)
{
	return wanted & both() ? (wanted & ~both()) | signal_bit(PROXY_SIGNAL) : wanted;
}

uint64_t masks_to_program(uint64_t real)
{
	uint64_t meant = real & signal_bit(PROXY_SIGNAL) ? both() & ~this_thread.proxy_excludes : 0;

	return (real & ~both()) | meant;
}

uint64_t masks_real(int how, uint64_t mask)
{
	uint64_t old = 0;

	agent_syscall(SYS_rt_sigprocmask, how, &mask, &old, sizeof(mask));
	return old;
}

static void send_again(const siginfo_t *info)
{
	long pid = agent_syscall(SYS_getpid), tid = agent_syscall(SYS_gettid);

	// Only the first thread can pause the perf event. In another, a sample may get in ahead of
	// this signal and swallow it, and must then be taken for it.
	if (info->si_code == SI_TKILL && tid != pid && agent.signal == SIGTRAP &&
	    actions_program_handles())
		this_thread.is_owed_signal = true;
	// The kernel lets a thread keep the sender's details only when it names itself, but that
	// still sends to the whole process.
	if (info->si_code == SI_TKILL)
		agent_syscall(SYS_rt_tgsigqueueinfo, pid, tid, agent.signal, info);
	else
		agent_syscall(SYS_rt_sigqueueinfo, tid, agent.signal, info);
}

// A sample waits only where our signal is really blocked: in a parked thread, or under a mask that
// libc set for itself, as in swapcontext().
bool masks_drop_waiting_sample(void)
{
	uint64_t ours = signal_bit(agent.signal);
	siginfo_t info = { 0 };

	while (agent_syscall(SYS_rt_sigtimedwait, &ours, &info, &(struct timespec){ 0 },
			     sizeof(ours)) > 0) {
		if (actions_is_for_program(&info)) {
			send_again(&info);
			return true;
		}
	}
	return false;
}

void masks_park(const siginfo_t *info, ucontext_t *context)
{
	agent_retreat(RETREAT_SIGNAL_HELD);
	trigger_pause();
	masks_drop_waiting_sample(); // It would swallow the signal that we send again.
	this_thread.is_parked = true;
	*mask_of(&context->uc_sigmask) |= signal_bit(agent.signal);
	send_again(info);
}

// If the signal is still there and still believed blocked, this parks the thread again.
void masks_unpark(ucontext_t *context)
{
	if (!this_thread.is_parked)
		return;
	this_thread.is_parked = false;
	trigger_resume();
	if (context)
		*mask_of(&context->uc_sigmask) &= ~signal_bit(agent.signal);
	else
		masks_real(SIG_UNBLOCK, signal_bit(agent.signal));
}

// A vfork child shares its parent's thread-local data, and must leave that belief as it is.
static void exclude_from_proxy(uint64_t signals)
{
	if (this_thread.proxy_excludes != signals && agent_owns_process())
		this_thread.proxy_excludes = signals;
}

// .NET's handler for faults moves from its small alternate stack to the thread's own, and there
// unblocks the first real-time signal. It blocks that again if it goes back, which after a null
// reference it never does. Our signal has to follow suit, or the thread would never be sampled
// again; and it has to keep off the alternate stack, where the handler's frames still lie.
static void follow_excursion(int how, uint64_t wanted, uint64_t before)
{
	uint64_t ours = signal_bit(agent.signal),
		 handler_mask = ours | wanted | signal_bit(SIGSEGV);

	if (wanted != FIRST_REAL_TIME_SIGNAL)
		return;
	if (how == SIG_BLOCK && this_thread.is_excursing) {
		this_thread.is_excursing = false;
		masks_real(SIG_BLOCK, ours);
	} else if (how == SIG_UNBLOCK && (before & handler_mask) == handler_mask &&
		   !this_thread.is_parked && actions_fault_handler_blocks(wanted) &&
		   actions_shun_signal_stacks()) {
		this_thread.is_excursing = true;
		masks_real(SIG_UNBLOCK, ours);
	}
}

long masks_change(int how, const uint64_t *mask, uint64_t *old)
{
	uint64_t wanted = mask ? *mask : 0, real = masks_to_real(wanted), before = 0;
	uint64_t excluded = this_thread.proxy_excludes;

	if (how == SIG_UNBLOCK && wanted & both())
		real = both() & ~excluded & ~wanted ? wanted & ~both() : wanted | both();
	// A waiting signal arrives during the call, and must find the new belief.
	if (how == SIG_SETMASK && wanted & both())
		exclude_from_proxy(both() & ~wanted);
	else if (how == SIG_UNBLOCK && !(real & both()))
		exclude_from_proxy((excluded | wanted) & both());
	// A thread that was there before the agent may really have our signal blocked.
	uint64_t maybe_real = agent.is_attached ? signal_bit(agent.signal) : 0;

	if (how == SIG_UNBLOCK)
		real |= wanted & maybe_real;
	long result =
		raw_syscall(SYS_rt_sigprocmask, how, mask ? &real : NULL, &before, sizeof(real));

	if (agent.signal && !result)
		follow_excursion(how, wanted, before);
	before = (before & (~both() | maybe_real)) |
		 (before & signal_bit(PROXY_SIGNAL) ? both() & ~excluded : 0);
	if (how == SIG_BLOCK && wanted & both())
		exclude_from_proxy(both() & ~(before | wanted));
	if (old && !result)
		*old = before;
	if (mask && how != SIG_BLOCK)
		masks_unpark(NULL);
	return result;
}

STAND_IN int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
	uint64_t mask = set ? *mask_of(set) & ~LIBC_SIGNALS : 0;

	return (int)-masks_change(how, set ? &mask : NULL, old ? mask_of(old) : NULL);
}

STAND_IN int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	return (int)with_errno(-pthread_sigmask(how, set, old));
}

static int change_first_32(int how, int bits)
{
	uint64_t mask = (unsigned)bits & ~LIBC_SIGNALS, old = 0;

	masks_change(how, &mask, &old);
	return (int)old;
}

STAND_IN int sigblock(int bits)
{
	return change_first_32(SIG_BLOCK, bits);
}

STAND_IN int sigsetmask(int bits)
{
	return change_first_32(SIG_SETMASK, bits);
}

static int change_one(int how, int signal)
{
	sigset_t set = { 0 };

	return sigaddset(&set, signal) ? -1 : sigprocmask(how, &set, NULL);
}

STAND_IN int sighold(int signal)
{
	return change_one(SIG_BLOCK, signal);
}

STAND_IN int sigrelse(int signal)
{
	return change_one(SIG_UNBLOCK, signal);
}

STAND_IN int sigpending(sigset_t *set)
{
	long result = raw_syscall(SYS_rt_sigpending, set, sizeof(uint64_t));

	if (!result && *mask_of(set) & signal_bit(agent.signal) && !masks_drop_waiting_sample())
		*mask_of(set) &= ~signal_bit(agent.signal);
	return (int)with_errno(result);
}

// Whether a handler of the program's could end a wait for `set`.
static bool may_be_interrupted(uint64_t set)
{
	uint64_t quiet = set | masks_to_program(masks_real(SIG_BLOCK, 0)) | LIBC_SIGNALS;
	struct sigaction action;

	for (int signal = 1; signal < NSIG; signal++)
		if (!(quiet & signal_bit(signal)) && !actions_change(signal, NULL, &action) &&
		    action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
			return true;
	return false;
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

// No thread really blocks our signal, so another may take the one that woke this thread. It is sent
// again, but the kernel has ended this wait with EINTR by then.
static int wait_for_ours(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
	bool expects_interruption = may_be_interrupted(*mask_of(set));
	int64_t start = agent_now();
	int saved_errno = errno, signal = next()->sigtimedwait(set, info, timeout);

	while (signal == agent.signal ? !actions_is_for_program(info)
				      : signal < 0 && errno == EINTR && !expects_interruption &&
						!may_be_interrupted(*mask_of(set))) {
		struct timespec left = timeout ? time_left(timeout, start) : (struct timespec){ 0 };

		errno = saved_errno;
		signal = next()->sigtimedwait(set, info, timeout ? &left : NULL);
	}
	return signal;
}

STAND_IN int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
	if (!agent.signal || !(*mask_of(set) & signal_bit(agent.signal)))
		return next()->sigtimedwait(set, info, timeout);
	siginfo_t taken;
	int signal = wait_for_ours(set, &taken, timeout);

	if (signal == agent.signal)
		masks_unpark(NULL);
	if (signal > 0 && info)
		*info = taken;
	return signal;
}

STAND_IN int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
	return sigtimedwait(set, info, NULL);
}

STAND_IN int sigwait(const sigset_t *set, int *signal)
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
