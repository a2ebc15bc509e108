// Signal actions. Our handler stays in place whatever the program asks for; the program is shown
// what it set, and gets every signal that is not a sample.
#include "agent/agent.h"
#include "agent/stand_ins/next.h"

// The program's action for our signal. A handler may read one while another thread writes the
// other.
static struct sigaction program_actions[2];
static atomic_uint current_action;

// For the other signals, what the program set before we adjusted it.
static struct original {
	bool is_adjusted, on_stack;
	uint64_t mask;
} originals[NSIG];

static bool program_has_signal_stack, signal_stack_is_tight;
static atomic_bool shuns_signal_stacks;

static struct sigaction program_action(void)
{
	return program_actions[current_action % 2];
}

static bool has_handler(const struct sigaction *action)
{
	return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void keep_program_action(const struct sigaction *action)
{
	program_actions[(current_action + 1) % 2] = *action;
	current_action++;
}

// Go's stacks have no room for a signal. It shows in a library too, by how it handles SIGPIPE.
static bool needs_signal_stacks(void)
{
	return originals[SIGPIPE].on_stack;
}

static int install_handler(struct sigaction *old)
{
	struct sigaction wanted = program_action();
	struct sigaction ours = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };

	ours.sa_flags |= shuns_signal_stacks && !needs_signal_stacks() ? 0 : SA_ONSTACK;
	// Samples interrupt no call, so this flag only matters to the program's own signals.
	ours.sa_flags |= has_handler(&wanted) ? wanted.sa_flags & SA_RESTART : SA_RESTART;
	// No other handler may run inside ours and jump out of it. The proxy is left as it is, for
	// actions_forward() to read.
	*mask_of(&ours.sa_mask) = ~signal_bit(PROXY_SIGNAL);
	return next()->sigaction(agent.signal, &ours, old);
}

bool actions_take_signal(int signal)
{
	struct sigaction old;

	if (next()->sigaction(signal, NULL, &old))
		return false;
	uint64_t mask = masks_real(SIG_BLOCK, 0);

	keep_program_action(&old);
	agent.signal = signal;
	install_handler(NULL);
	if (!agent.is_attached) // A borrowed thread gets its own mask back anyway.
		masks_change(SIG_SETMASK, &mask, NULL);
	return true;
}

// We did not see the program set its alternate stacks, so any that is in use is taken to be small.
void actions_adopt_handlers(bool may_have_signal_stack)
{
	if (may_have_signal_stack)
		actions_note_signal_stack(false);
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction action;

		if (signal == agent.signal || next()->sigaction(signal, NULL, &action) ||
		    !has_handler(&action) || !(action.sa_flags & SA_ONSTACK))
			continue;
		if (may_have_signal_stack)
			actions_note_signal_stack(true);
		actions_change(signal, &action, NULL);
	}
}

bool actions_program_handles(void)
{
	struct sigaction action = program_action();

	return has_handler(&action);
}

bool actions_program_ignores(void)
{
	return agent.signal && program_action().sa_handler == SIG_IGN;
}

void actions_ignore(bool ignore)
{
	if (ignore)
		next()->sigaction(agent.signal, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
	else
		install_handler(NULL);
}

static void adjust(struct sigaction *action, const struct original *original)
{
	// Our signal stack is not for the program's handlers, which expect the thread's own.
	action->sa_flags &= ~SA_ONSTACK;
	if (original->on_stack && program_has_signal_stack)
		action->sa_flags |= SA_ONSTACK;
	*mask_of(&action->sa_mask) = masks_to_real(original->mask);
	// A small signal stack has no room for a sample on top of the program's handler.
	if (original->on_stack && signal_stack_is_tight)
		*mask_of(&action->sa_mask) |= signal_bit(agent.signal);
}

void actions_note_signal_stack(bool is_tight)
{
	if (program_has_signal_stack && (signal_stack_is_tight || !is_tight))
		return;
	program_has_signal_stack = true;
	signal_stack_is_tight = is_tight;
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction action;

		if (originals[signal].on_stack && !next()->sigaction(signal, NULL, &action)) {
			adjust(&action, &originals[signal]);
			next()->sigaction(signal, &action, NULL);
		}
	}
}

bool actions_fault_handler_blocks(uint64_t signals)
{
	return signal_stack_is_tight && originals[SIGSEGV].on_stack &&
	       originals[SIGSEGV].mask & signals;
}

// Each caller installs the handler itself, so as not to go on before another has.
bool actions_shun_signal_stacks(void)
{
	shuns_signal_stacks = true;
	install_handler(NULL);
	return !needs_signal_stacks();
}

static int change_other_action(int signal, const struct sigaction *action, struct sigaction *old)
{
	struct original before = originals[signal], after = before;
	struct sigaction adjusted;

	if (action) {
		adjusted = *action;
		after = (struct original){ true, action->sa_flags & SA_ONSTACK,
					   *mask_of(&action->sa_mask) };
		after.mask &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
		adjust(&adjusted, &after);
	}
	if (next()->sigaction(signal, action ? &adjusted : NULL, old))
		return -1;
	if (action && agent_owns_process()) {
		originals[signal] = after;
		if (signal == SIGPIPE && shuns_signal_stacks)
			install_handler(NULL);
	}
	if (old && before.is_adjusted) {
		*mask_of(&old->sa_mask) = before.mask;
		old->sa_flags |= before.on_stack ? SA_ONSTACK : 0;
	}
	return 0;
}

int actions_change(int signal, const struct sigaction *action, struct sigaction *old)
{
	if (!agent.signal || signal < 1 || signal >= NSIG)
		return next()->sigaction(signal, action, old);
	if (signal != agent.signal)
		return change_other_action(signal, action, old);
	struct sigaction before = program_action(), real;

	if (agent_owns_process()) {
		if (action) {
			keep_program_action(action);
			install_handler(NULL);
		}
	} else {
		// A vfork child gets no samples, and must not change its parent's memory.
		if (next()->sigaction(signal, action, &real))
			return -1;
		before = real.sa_sigaction == on_signal ? before : real;
	}
	if (old)
		*old = before;
	return 0;
}

static void take_default_action(const siginfo_t *info)
{
	static const uint64_t default_action[4];

	// Nothing sent to the first process of a PID namespace takes its default action.
	if (agent.signal == SIGURG || (info->si_code <= 0 && agent_syscall(SYS_getpid) == 1))
		return;
	agent_syscall(SYS_rt_sigaction, agent.signal, default_action, NULL, sizeof(uint64_t));
	agent_syscall(SYS_rt_tgsigqueueinfo, agent_syscall(SYS_getpid), agent_syscall(SYS_gettid),
		      agent.signal, info);
}

// Whether the kernel switched to an alternate stack that the program's handler does not expect.
static bool is_on_wrong_stack(const struct sigaction *action, const ucontext_t *context)
{
	return signal_frame_switched_stacks(context) &&
	       !(action->sa_flags & SA_ONSTACK && signal_stacks_is_programs(&context->uc_stack));
}

static void call_handler(const struct sigaction *action, siginfo_t *info, ucontext_t *context)
{
	uint64_t ours = signal_bit(agent.signal), mask = *mask_of(&action->sa_mask);

	mask = masks_to_real(action->sa_flags & SA_NODEFER ? mask : mask | ours);
	mask |= *mask_of(&context->uc_sigmask);
	if (action->sa_flags & SA_RESETHAND)
		keep_program_action(&(struct sigaction){ .sa_handler = SIG_DFL });
	if (is_on_wrong_stack(action, context)) {
		signal_frame_move(context, info, action->sa_sigaction, mask);
		return;
	}
	masks_real(SIG_SETMASK, signal_stack_is_tight ? mask | ours : mask);
	action->sa_sigaction(agent.signal, info, context); // A plain handler ignores the other two.
}

bool actions_is_for_program(siginfo_t *info)
{
	if (!trigger_is_sample(info)) {
		this_thread.is_owed_signal = false;
		return true;
	}
	if (!this_thread.is_owed_signal)
		return false;
	this_thread.is_owed_signal = false;
	*info = (siginfo_t){ .si_signo = agent.signal, .si_code = SI_TKILL };
	info->si_pid = agent.pid;
	info->si_uid = agent_syscall(SYS_getuid);
	return true;
}

void actions_forward(siginfo_t *info, ucontext_t *context)
{
	struct sigaction action = program_action();
	// The context has the mask to return to, which inside sigsuspend() or ppoll() is not the
	// one that let this signal in.
	uint64_t proxy = masks_real(SIG_BLOCK, 0) & signal_bit(PROXY_SIGNAL);
	bool is_blocked = masks_to_program(proxy) & signal_bit(agent.signal);
	// A breakpoint can be neither blocked nor ignored.
	bool is_forced = agent.signal == SIGTRAP && info->si_code > 0;

	if (!is_blocked)
		masks_unpark(context);
	if (is_blocked && !is_forced)
		masks_park(info, context);
	else if (has_handler(&action) && !is_blocked)
		call_handler(&action, info, context);
	else if (action.sa_handler == SIG_DFL || is_forced)
		take_default_action(info);
}

// A signal sent while a sample is on its way to that thread would merge with it and be lost. So the
// thread is told that it is owed one, and the next sample, which we send, is turned into it.
STAND_IN int pthread_kill(pthread_t thread, int signal)
{
	if (!signal || signal != agent.signal || !actions_program_handles() || agent.is_confined ||
	    thread == pthread_self())
		return next()->pthread_kill(thread, signal);
	// Initial-exec data lies at the same distance from each thread's descriptor.
	struct thread *other = (struct thread *)((uintptr_t)&this_thread - pthread_self() + thread);

	other->is_owed_signal = true;
	return trigger_nudge(thread) || !atomic_exchange(&other->is_owed_signal, false)
		       ? 0
		       : next()->pthread_kill(thread, signal);
}

STAND_IN int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
	return actions_change(signal, action, old);
}

static sighandler_t set_handler(int signal, sighandler_t handler, int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags }, old;

	if (handler == SIG_ERR) {
		errno = EINVAL;
		return SIG_ERR;
	}
	return actions_change(signal, &action, &old) ? SIG_ERR : old.sa_handler;
}

STAND_IN sighandler_t signal(int signal, sighandler_t handler)
{
	if (signal && signal == agent.signal)
		return set_handler(signal, handler, SA_RESTART);
	// libc's own knows what siginterrupt() has said.
	sighandler_t old = next()->signal(signal, handler);

	if (old != SIG_ERR && originals[signal].is_adjusted && agent_owns_process())
		originals[signal] = (struct original){ 0 };
	return old;
}

STAND_IN sighandler_t bsd_signal(int signal, sighandler_t handler) __THROW
	__attribute__((alias("signal")));
STAND_IN sighandler_t ssignal(int signal, sighandler_t handler) __attribute__((alias("signal")));

STAND_IN int siginterrupt(int signal, int interrupts)
{
	struct sigaction action = program_action();

	if (!signal || signal != agent.signal)
		return next()->siginterrupt(signal, interrupts);
	action.sa_flags = (action.sa_flags & ~SA_RESTART) | (interrupts ? 0 : SA_RESTART);
	return actions_change(signal, &action, NULL);
}

STAND_IN sighandler_t sysv_signal(int signal, sighandler_t handler)
{
	return set_handler(signal, handler, SA_RESETHAND | SA_NODEFER);
}

// What signal() means to a program compiled as strict ISO C.
STAND_IN sighandler_t __sysv_signal(int signal, sighandler_t handler)
{
	return sysv_signal(signal, handler);
}

STAND_IN int sigignore(int signal)
{
	return set_handler(signal, SIG_IGN, 0) == SIG_ERR ? -1 : 0;
}

STAND_IN sighandler_t sigset(int signal, sighandler_t handler)
{
	struct sigaction action = { .sa_handler = handler }, old;
	uint64_t old_mask = 0;

	if (actions_change(signal, handler == SIG_HOLD ? NULL : &action, &old))
		return SIG_ERR;
	uint64_t mask = signal_bit(signal);

	masks_change(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &mask, &old_mask);
	return old_mask & mask ? SIG_HOLD : old.sa_handler;
}
