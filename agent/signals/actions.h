// Signal actions. The program is shown what it set, but our handler comes first in two cases:
// for our signal, to take the samples, and for handlers that ask for an alternate stack, since the
// one that a thread has may be ours.
#pragma once

#include "agent/base/state.h"

// A mask is the kernel's: one word.
static inline uint64_t signal_bit(int signal)
{
	return signal ? UINT64_C(1) << (signal - 1) : 0;
}

static inline uint64_t *mask_of(const sigset_t *set)
{
	return (uint64_t *)set->__val;
}

#define PROXY_SIGNAL SIGSTKFLT
#define SAMPLE_BIT (UINT64_C(1) << (SAMPLE_SIGNAL - 1))
#define PROXY_BIT (UINT64_C(1) << (PROXY_SIGNAL - 1))
// glibc keeps these two for cancellation and setuid(), and lets nobody block them.
#define LIBC_SIGNALS (signal_bit(32) | signal_bit(33))

// What the program has set.
struct action {
	_Atomic sighandler_t handler;
	atomic_int flags;
	_Atomic uint64_t mask;
	void (*_Atomic restorer)(void); // On some CPUs libc passes it on.
	atomic_bool is_known;
};

static inline bool is_function(sighandler_t handler)
{
	return handler != SIG_DFL && handler != SIG_IGN;
}

// Puts our handler in place. Returns whether the program has set an action for our signal.
bool actions_take_signal(void (*handler)(int signal, siginfo_t *info, void *context));
void actions_adopt_handlers(void); // Those that were set before the agent came.
void actions_review(void);         // Something has changed that the real actions depend on.
// The calls that it takes are about to be forbidden. If that is only feared, `holds_on` keeps our
// handler for a program that uses our signal and has a thread that only seems to block it.
void actions_stop_forwarding(bool holds_on);
bool actions_hold_on(void);       // That is the case.
void actions_ignore(bool ignore); // For a moment, whatever the program has set.
// From now on samples run on each thread's own stack. Fails where that may have no room.
bool actions_avoid_signal_stacks(void);

// What the program does.
int actions_change(int signal, const struct sigaction *action, struct sigaction *old);
// After libc's signal() has replaced an action and returned `old`. Gives the program's old handler.
sighandler_t actions_forget(int signal, sighandler_t old);
void actions_note_interrupts(int signal, bool interrupts); // As siginterrupt() was told.
void actions_reset_handler(void);                          // For SA_RESETHAND on our signal.
void actions_note_signal_stack(void);
void actions_note_demand(void);             // It waits for our signal, or sends it to one thread.
void actions_note_blocked(bool is_blocked); // It believes that this thread blocks our signal.

const struct action *actions_get(int signal);
bool actions_program_ignores(void); // Our signal, behind our handler.
bool actions_fault_handler_blocks(uint64_t signals);
bool actions_need_signal_stacks(void); // The program's handlers must run on whichever there is.
bool actions_need_handler(void);       // Or else a signal that should stay pending could be lost.
