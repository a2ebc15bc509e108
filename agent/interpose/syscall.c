// syscall() and prctl(): the way around the other interposed functions, and the way to seccomp.
#include "agent/arch/signals/call.h"
#include "agent/base/next.h"
#include "agent/interpose/confinement.h"
#include "agent/interpose/generated_code.h"
#include "agent/interpose/senders.h"
#include "agent/interpose/signals.h"
#include "agent/interpose/waits.h"
#include "agent/signals/actions.h"
#include "agent/signals/masks.h"
#include "agent/signals/signal_stacks.h"

#include <stdarg.h>
#include <sys/prctl.h>

struct kernel_action {
	sighandler_t handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

static int change_action(int signal, const struct kernel_action *raw, struct kernel_action *raw_old)
{
	struct sigaction action = { 0 }, old;

	if (raw) {
		action.sa_handler = raw->handler;
		action.sa_flags = (int)raw->flags;
		action.sa_restorer = raw->restorer;
		*mask_of(&action.sa_mask) = raw->mask;
	}
	if (program_sigaction(signal, raw ? &action : NULL, &old))
		return -1;
	if (raw_old)
		*raw_old = (struct kernel_action){ old.sa_handler, (unsigned)old.sa_flags,
						   old.sa_restorer, *mask_of(&old.sa_mask) };
	return 0;
}

__attribute__((noinline)) static long dispatch(long number, long a0, long a1, long a2, long a3,
					       long a4, long a5)
{
	const long a[] = { a0, a1, a2, a3, a4, a5 };

	switch (number) {
	case SYS_rt_sigaction:
		if (agent.takes_signal && (int)a[0] == SAMPLE_SIGNAL && a[3] == sizeof(uint64_t))
			return change_action((int)a[0], (void *)a[1], (void *)a[2]);
		break;
	case SYS_rt_sigprocmask:
		// An invalid first argument is how unwinders ask whether an address is readable.
		if ((unsigned)a[0] <= SIG_SETMASK && a[3] == sizeof(uint64_t))
			return with_errno(masks_change((int)a[0], (void *)a[1], (void *)a[2]));
		break;
	case SYS_sigaltstack:
		return with_errno(signal_stacks_change((void *)a[0], (void *)a[1]));
	case SYS_execve:
		return execve((void *)a[0], (void *)a[1], (void *)a[2]);
	case SYS_execveat:
		return execveat((int)a[0], (void *)a[1], (void *)a[2], (void *)a[3], (int)a[4]);
	case SYS_rt_sigtimedwait:
		if (a[0] && a[3] == sizeof(uint64_t))
			return waits_take_signal(*(uint64_t *)a[0], (void *)a[1], (void *)a[2]);
		break;
	case SYS_signalfd:
	case SYS_signalfd4:
		if (a[1])
			waits_note(*(uint64_t *)a[1]);
		break;
	case SYS_kill:
	case SYS_tkill:
	case SYS_rt_sigqueueinfo:
	case SYS_pidfd_send_signal:
		senders_note((int)a[1], number == SYS_tkill);
		break;
	case SYS_tgkill:
	case SYS_rt_tgsigqueueinfo:
		senders_note((int)a[2], true);
		break;
	case SYS_mlockall:
		return mlockall((int)a[0]);
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		generated_code_note_protection((int)a[2]);
		break;
	case SYS_prctl:
	case SYS_seccomp:
		confinement_note(number, a);
		break;
	default:
		break;
	}
	return with_errno(call_resumably(number, a));
}

typedef long syscall_function(long number, long a, long b, long c, long d, long e, long f);

// Declared with all its arguments, so that it can end in a tail call: a child that clone() starts
// on a new stack must find no frame of ours to return through.
INTERPOSED syscall_function any_syscall __asm__("syscall");

long any_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_clone || number == SYS_clone3 || number == SYS_vfork)
		return ((syscall_function *)next()->syscall)(number, a, b, c, d, e, f);
	return dispatch(number, a, b, c, d, e, f);
}

INTERPOSED int prctl(int option, ...)
{
	long a[4];
	va_list list;

	va_start(list, option);
	for (int i = 0; i < 4; i++)
		a[i] = va_arg(list, long);
	va_end(list);
	return (int)dispatch(SYS_prctl, option, a[0], a[1], a[2], a[3], 0);
}
