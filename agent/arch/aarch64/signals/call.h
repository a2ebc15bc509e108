// A call's number stays in x8, but its result takes the place of its first argument, and the signal
// frame need not have another copy. So the functions that wait are interposed, only to keep one.
#pragma once

#include "agent/arch/aarch64/sampler/call_site.h"
#include "agent/arch/aarch64/signals/kept_call.h"

bool call_prepare(void);
bool call_first_argument(const ucontext_t *context, long *value);
long call_resumably(long number, const long arguments[static 6]);

static inline long call_result(const ucontext_t *context)
{
	return (long)context->uc_mcontext.regs[0];
}

static inline void call_set_result(ucontext_t *context, long result)
{
	context->uc_mcontext.regs[0] = result;
}

static inline long call_argument(const ucontext_t *context, int index)
{
	return (long)context->uc_mcontext.regs[index];
}

static inline void call_set_argument(ucontext_t *context, int index, long value)
{
	context->uc_mcontext.regs[index] = value;
}

static inline void call_restart(ucontext_t *context, long number, long first)
{
	(void)number;
	context->uc_mcontext.pc -= SYSCALL_SIZE;
	context->uc_mcontext.regs[0] = first;
}

static inline bool call_is_next(const ucontext_t *context)
{
	return is_call_at(context, context->uc_mcontext.pc);
}

static inline long call_next_number(const ucontext_t *context)
{
	return (long)context->uc_mcontext.regs[8];
}

static inline void call_skip(ucontext_t *context)
{
	context->uc_mcontext.pc += SYSCALL_SIZE;
}
