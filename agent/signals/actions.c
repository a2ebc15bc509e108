#include "agent/signals/actions.h"

#include "agent/base/next.h"
#include "agent/sampler/trigger.h"

#define OWN_RESTORER 0x04000000 // SA_RESTORER, which libc's headers lack.

static struct action actions[NSIG];
static void (*_Atomic our_handler)(int signal, siginfo_t *info, void *context);

static atomic_bool program_has_signal_stack, avoids_signal_stacks, cannot_forward, may_hold_on;
static atomic_bool has_faked_block, first_thread_blocks, is_in_demand;

// Go, also as a library, takes whichever signal stack a thread has for its own, by system calls
// that we do not see, and its handlers must run there. It shows by how it handles SIGPIPE.
static atomic_bool needs_signal_stacks;

static void keep(int signal, const struct sigaction *action)
{
	actions[signal].flags = action->sa_flags;
	actions[signal].mask =
		*mask_of(&action->sa_mask) & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
	actions[signal].restorer = action->sa_restorer;
	actions[signal].handler = action->sa_handler;
	actions[signal].is_known = true;
	if (signal == SIGPIPE && !(~action->sa_flags & (SA_ONSTACK | SA_SIGINFO)))
		needs_signal_stacks = true;
}

// The kernel drops an ignored signal as it is sent, unless the thread that it is sent to blocks it.
// For a signal to the process, that is the first thread.
bool actions_need_handler(void)
{
	return has_faked_block && (first_thread_blocks || is_in_demand);
}

bool actions_hold_on(void)
{
	return may_hold_on && (is_in_demand || is_function(actions[SAMPLE_SIGNAL].handler));
}

static bool is_intercepted(int signal)
{
	bool is_handled = is_function(actions[signal].handler);

	if (signal == SAMPLE_SIGNAL && !trigger_has_stopped())
		return true;
	if (signal == SAMPLE_SIGNAL)
		return cannot_forward ? actions_hold_on() : is_handled || actions_need_handler();
	return !cannot_forward && is_handled && actions[signal].flags & SA_ONSTACK &&
	       program_has_signal_stack && !needs_signal_stacks;
}

static int install(int signal)
{
	const struct action *wanted = &actions[signal];
	struct sigaction real = { .sa_handler = wanted->handler,
				  .sa_flags = wanted->flags,
				  .sa_restorer = wanted->restorer };

	*mask_of(&real.sa_mask) = wanted->mask;
	if (agent.takes_signal && wanted->mask & SAMPLE_BIT && !trigger_has_stopped())
		*mask_of(&real.sa_mask) = (wanted->mask & ~SAMPLE_BIT) | PROXY_BIT;
	if (!program_has_signal_stack && !needs_signal_stacks)
		real.sa_flags &= ~SA_ONSTACK;
	if (!is_intercepted(signal))
		return next_sigaction(signal, &real);
	// Samples interrupt no call, so SA_RESTART only matters to the program's own signals.
	if (signal == SAMPLE_SIGNAL)
		real.sa_flags =
			(is_function(real.sa_handler) ? real.sa_flags & (SA_RESTART | OWN_RESTORER)
						      : SA_RESTART) |
			(avoids_signal_stacks && !needs_signal_stacks ? 0 : SA_ONSTACK);
	real.sa_flags |= SA_SIGINFO;
	real.sa_sigaction = our_handler;
	// No other handler may run inside ours, on our stack, or jump out of it.
	*mask_of(&real.sa_mask) = ~PROXY_BIT;
	return next_sigaction(signal, &real);
}

// Whether the real action is still the one that we made of the program's.
static bool is_as_installed(int signal, const struct sigaction *real)
{
	return real->sa_sigaction == our_handler ||
	       (actions[signal].is_known && real->sa_handler == actions[signal].handler);
}

void actions_review(void)
{
	if (agent.takes_signal && agent_syscall(SYS_getpid) == agent.pid &&
	    !agent.forbidden[SYS_rt_sigaction])
		install(SAMPLE_SIGNAL);
}

static void note(atomic_bool *fact, bool holds)
{
	if (*fact == holds || !agent_owns_process())
		return;
	*fact = holds;
	if (trigger_has_stopped())
		actions_review();
}

void actions_note_demand(void)
{
	bool held_on = actions_hold_on();

	note(&is_in_demand, true);
	if (actions_hold_on() && !held_on)
		install(SAMPLE_SIGNAL);
}

void actions_note_blocked(bool is_blocked)
{
	if (is_blocked && thread_takes_samples())
		note(&has_faked_block, true);
	if (this_thread.tid == agent.pid)
		note(&first_thread_blocks, is_blocked);
}

static void review_handlers(bool adopts)
{
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction real;

		if (signal == SAMPLE_SIGNAL || !(adopts || actions[signal].flags & SA_ONSTACK) ||
		    next()->sigaction(signal, NULL, &real) || !is_function(real.sa_handler))
			continue;
		if (adopts)
			keep(signal, &real);
		if (is_as_installed(signal, &real))
			install(signal);
	}
}

bool actions_take_signal(void (*handler)(int signal, siginfo_t *info, void *context))
{
	struct sigaction old = { 0 };

	our_handler = handler;
	next()->sigaction(SAMPLE_SIGNAL, NULL, &old);
	keep(SAMPLE_SIGNAL, &old);
	agent.takes_signal = true;
	install(SAMPLE_SIGNAL);
	return old.sa_handler != SIG_DFL;
}

void actions_adopt_handlers(void)
{
	program_has_signal_stack = true; // It may have, in any thread.
	actions_note_demand();           // And it may have a signalfd.
	review_handlers(true);
}

void actions_note_signal_stack(void)
{
	if (agent.takes_signal && !program_has_signal_stack && agent_owns_process()) {
		program_has_signal_stack = true;
		review_handlers(false);
	}
}

void actions_stop_forwarding(bool holds_on)
{
	if (!agent.takes_signal || cannot_forward)
		return;
	may_hold_on = holds_on && has_faked_block;
	cannot_forward = true;
	review_handlers(false);
	actions_review();
}

bool actions_fault_handler_blocks(uint64_t signals)
{
	return actions[SIGSEGV].flags & SA_ONSTACK && actions[SIGSEGV].mask & signals;
}

// Each caller installs the handler itself, so as not to go on before another has.
bool actions_avoid_signal_stacks(void)
{
	avoids_signal_stacks = true;
	actions_review();
	return !needs_signal_stacks;
}

bool actions_program_ignores(void)
{
	struct sigaction real;

	return actions[SAMPLE_SIGNAL].handler == SIG_IGN &&
	       !next()->sigaction(SAMPLE_SIGNAL, NULL, &real) && real.sa_sigaction == our_handler;
}

void actions_ignore(bool ignore)
{
	if (!ignore)
		actions_review();
	else if (agent_syscall(SYS_getpid) > 0 && !agent.forbidden[SYS_rt_sigaction])
		next_sigaction(SAMPLE_SIGNAL, &(struct sigaction){ .sa_handler = SIG_IGN });
}

static void show(int signal, struct sigaction *real)
{
	const int adjusted = SA_ONSTACK | SA_SIGINFO | SA_RESTART | SA_NODEFER | SA_RESETHAND;

	if (!is_as_installed(signal, real))
		return;
	real->sa_handler = actions[signal].handler;
	real->sa_flags = (real->sa_flags & ~adjusted) | (actions[signal].flags & adjusted);
	*mask_of(&real->sa_mask) = actions[signal].mask;
}

int actions_change(int signal, const struct sigaction *action, struct sigaction *old)
{
	if (!agent.takes_signal || signal < 1 || signal >= NSIG || signal == SIGKILL ||
	    signal == SIGSTOP || signal_bit(signal) & LIBC_SIGNALS)
		return next()->sigaction(signal, action, old);
	struct sigaction wanted = action ? *action : (struct sigaction){ 0 };

	// A vfork child gets no samples, and must not change its parent's memory.
	bool is_kept = action && agent_owns_process();

	if ((old || !is_kept) && next()->sigaction(signal, is_kept ? NULL : action, old))
		return -1;
	if (old)
		show(signal, old);
	if (!is_kept)
		return 0;
	keep(signal, &wanted);
	if (signal == SIGPIPE && needs_signal_stacks) {
		review_handlers(false);
		actions_review();
	}
	return install(signal);
}

sighandler_t actions_forget(int signal, sighandler_t old)
{
	if (our_handler && (void *)old == (void *)our_handler)
		old = actions[signal].handler;
	if (old != SIG_ERR && actions[signal].is_known && agent_owns_process()) {
		actions[signal].is_known = false;
		actions[signal].flags = 0;
	}
	return old;
}

void actions_note_interrupts(int signal, bool interrupts)
{
	if (agent_owns_process())
		actions[signal].flags =
			(actions[signal].flags & ~SA_RESTART) | (interrupts ? 0 : SA_RESTART);
}

void actions_reset_handler(void)
{
	actions[SAMPLE_SIGNAL].handler = SIG_DFL;
	actions_review();
}

const struct action *actions_get(int signal)
{
	return &actions[signal];
}

bool actions_need_signal_stacks(void)
{
	return needs_signal_stacks;
}
