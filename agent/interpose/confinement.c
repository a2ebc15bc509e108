#include "agent/interpose/confinement.h"

#include "agent/base/next.h"
#include "agent/signals/actions.h"
#include "agent/signals/fallback.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <time.h>

static const uint32_t needed_calls[] = {
	SYS_getpid,
	SYS_gettid,
	SYS_ppoll,
	SYS_prctl,
	SYS_process_vm_readv,
	SYS_restart_syscall,
	SYS_rt_sigaction,
	SYS_rt_sigpending,
	SYS_rt_sigprocmask,
	SYS_rt_sigqueueinfo,
	SYS_rt_tgsigqueueinfo,
	SYS_sigaltstack,
	SYS_timer_delete,
};

static bool jump_is_taken(const struct sock_filter *step, uint32_t value)
{
	switch (BPF_OP(step->code)) {
	case BPF_JEQ:
		return value == step->k;
	case BPF_JGT:
		return value > step->k;
	case BPF_JGE:
		return value >= step->k;
	default:
		return value & step->k;
	}
}

// A verdict that depends on anything but the call's number counts as a refusal.
static bool filter_allows(const struct sock_fprog *filter, uint32_t number)
{
	uint32_t value = 0;

	for (size_t at = 0; at < filter->len; at++) {
		const struct sock_filter *step = &filter->filter[at];

		if (step->code == (BPF_RET | BPF_K))
			return (step->k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ALLOW;
		if (step->code == (BPF_LD | BPF_W | BPF_ABS) &&
		    step->k <= offsetof(struct seccomp_data, arch))
			value = step->k ? SECCOMP_ARCH : number;
		else if (step->code == (BPF_JMP | BPF_JA))
			at += step->k;
		else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
			at += jump_is_taken(step, value) ? step->jt : step->jf;
		else
			return false;
	}
	return false;
}

// NULL is the strict mode, which leaves nothing that we use but the return from a handler.
static void confine(const struct sock_fprog *filter)
{
	if (!agent_owns_process()) {
		agent.is_confined = true; // Its parent's next program may do without us too.
		return;
	}
	bool may_return = !filter || filter_allows(filter, SYS_rt_sigreturn);

	if (!may_return)
		fallback_stop(FALLBACK_SECCOMP);
	// Afterwards we could neither copy a stack nor step aside.
	for (size_t i = 0; i < sizeof(needed_calls) / sizeof(*needed_calls); i++)
		if (!filter || !filter_allows(filter, needed_calls[i]))
			fallback_prefer(FALLBACK_SECCOMP);
	if (!may_return || !filter || !filter_allows(filter, SYS_rt_sigprocmask))
		actions_stop_forwarding(false);
	agent.is_confined = true;
	for (uint32_t number = 0; number < SYSCALL_NUMBERS; number++)
		agent.forbidden[number] |= !filter || !filter_allows(filter, number);
	// Only the coarse clock is sure to need neither a system call nor the time stamp counter.
	if (agent.forbidden[SYS_clock_gettime])
		agent.clock_id = CLOCK_MONOTONIC_COARSE;
}

void confinement_note(long number, const long *arguments)
{
	bool is_prctl = number == SYS_prctl && (int)arguments[0] == PR_SET_SECCOMP;
	bool is_seccomp = number == SYS_seccomp;
	int mode = (int)arguments[is_prctl];

	if (number == SYS_prctl && (int)arguments[0] == PR_SET_TSC)
		agent.clock_id = CLOCK_MONOTONIC_COARSE;
	// Libraries ask what the kernel supports by making these calls with bad arguments.
	if ((is_prctl && mode == SECCOMP_MODE_STRICT) ||
	    (is_seccomp && mode == SECCOMP_SET_MODE_STRICT && !(int)arguments[1]))
		confine(NULL);
	if (((is_prctl && mode == SECCOMP_MODE_FILTER) ||
	     (is_seccomp && mode == SECCOMP_SET_MODE_FILTER)) &&
	    arguments[2])
		confine((const struct sock_fprog *)arguments[2]);
}

INTERPOSED long ptrace(enum __ptrace_request request, ...)
{
	va_list list;

	va_start(list, request);
	pid_t pid = va_arg(list, pid_t);
	void *address = va_arg(list, void *), *data = va_arg(list, void *);

	va_end(list);
	if (request == PTRACE_TRACEME) // The tracer would see each sample as a stop.
		fallback_stop(FALLBACK_TRACED);
	return next()->ptrace(request, pid, address, data);
}
