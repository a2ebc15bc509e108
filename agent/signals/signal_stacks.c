#include "agent/signals/signal_stacks.h"

#include "agent/signals/actions.h"

#include <errno.h>
#include <sys/auxv.h>

#define USUAL_FRAME_SIZE 4096 // Where the kernel does not say.
#define HANDLER_NEEDS 2048
#define PROGRAM_NEEDS (24u << 10)

static stack_t our_stack(void)
{
	return (stack_t){ .ss_sp = this_thread.block->signal_stack,
			  .ss_size = sizeof(this_thread.block->signal_stack) };
}

static size_t frame_size(void)
{
	int saved_errno = errno;
	size_t size = getauxval(AT_MINSIGSTKSZ);

	errno = saved_errno;
	return size ? size : USUAL_FRAME_SIZE;
}

bool signal_stacks_is_programs(const stack_t *stack)
{
	return !this_thread.block || stack->ss_sp != our_stack().ss_sp ||
	       this_thread.shown_stack.ss_size;
}

bool signal_stacks_install(void)
{
	stack_t current = { 0 };

	if (agent_syscall(SYS_sigaltstack, NULL, &current))
		return false;
	return current.ss_sp == our_stack().ss_sp || !signal_stacks_change(&current, NULL);
}

bool signal_stacks_is_on_tight(void)
{
	return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)this_thread.tight_stack.ss_sp <
	       this_thread.tight_stack.ss_size;
}

long signal_stacks_change(const stack_t *stack, stack_t *old)
{
	bool is_set =
		stack && !(stack->ss_flags & SS_DISABLE) && stack->ss_size >= SIGNAL_STACK_MIN;

	if (is_set)
		actions_note_signal_stack();
	if (!this_thread.block)
		return raw_syscall(SYS_sigaltstack, stack, old);
	stack_t ours = our_stack(), shown = this_thread.shown_stack, before = { 0 };
	bool is_too_small = is_set && stack->ss_size < frame_size() + HANDLER_NEEDS;
	bool keeps_ours = is_too_small || (stack && stack->ss_flags == SS_DISABLE);
	long result = raw_syscall(SYS_sigaltstack, keeps_ours ? &ours : stack, &before);

	if (result)
		return result;
	if (stack) {
		// It has no room for a sample on top of the program's handler.
		bool is_tight = is_set && stack->ss_size < 2 * frame_size() + PROGRAM_NEEDS;

		this_thread.shown_stack = is_too_small ? *stack : (stack_t){ 0 };
		this_thread.tight_stack = is_tight && !is_too_small ? *stack : (stack_t){ 0 };
	}
	if (before.ss_sp == ours.ss_sp) {
		shown.ss_flags |= shown.ss_size ? before.ss_flags : SS_DISABLE;
		before = shown;
	}
	if (old)
		*old = before;
	return 0;
}
