#include "agent/signals/handler.h"

#include "agent/arch/signals/call.h"
#include "agent/sampler/sample.h"
#include "agent/sampler/trigger.h"
#include "agent/signals/actions.h"
#include "agent/signals/fallback.h"
#include "agent/signals/masks.h"
#include "agent/signals/signal_frame.h"
#include "agent/signals/signal_stacks.h"

// Whether the kernel switched to an alternate stack that the program's handler does not expect.
static bool is_on_wrong_stack(int flags, const ucontext_t *context)
{
	return signal_frame_switched_stacks(context) &&
	       !(flags & SA_ONSTACK &&
		 (actions_need_signal_stacks() || signal_stacks_is_programs(&context->uc_stack)));
}

// Returns the program's handler if it is now to be called.
__attribute__((noinline)) static void *prepare_handler(int signal, siginfo_t *info,
						       ucontext_t *context)
{
	const struct action *action = actions_get(signal);
	sighandler_t handler = action->handler;
	int flags = action->flags;
	bool is_held = signal == SAMPLE_SIGNAL && masks_hold_back(context);

	if (is_held || !is_function(handler)) {
		if (signal == SAMPLE_SIGNAL)
			fallback_stop(FALLBACK_SIGNAL_RECEIVED);
		// Any other signal gets here only if its action was changed a moment ago.
		if (is_held || signal != SAMPLE_SIGNAL)
			masks_send_again(info);
		resume_call(context);
		return NULL;
	}
	uint64_t mask = action->mask | (flags & SA_NODEFER ? 0 : signal_bit(signal));

	mask = masks_to_real(mask) | *mask_of(&context->uc_sigmask);
	if (signal == SAMPLE_SIGNAL && flags & SA_RESETHAND)
		actions_reset_handler();
	if (is_on_wrong_stack(flags, context)) {
		signal_frame_move(context, info, handler, mask);
		return NULL;
	}
	masks_real(SIG_SETMASK, signal_stacks_is_on_tight() ? mask | SAMPLE_BIT : mask);
	return handler;
}

__attribute__((noinline)) static void actions_forward(int signal, siginfo_t *info,
						      ucontext_t *context)
{
	bool had_to_finish = this_thread.must_finish;

	this_thread.must_finish |= actions_hold_on();
	void (*handler)(int, siginfo_t *, void *) = prepare_handler(signal, info, context);

	this_thread.must_finish = had_to_finish;
	if (handler)
		handler(signal, info, context); // A plain handler ignores the other two.
}

__attribute__((noinline)) static void handle_sample(const siginfo_t *info, ucontext_t *context)
{
	on_sample(info, context);
	if (info->si_code == SI_TIMER)
		resume_call_after_sample(context);
}

// Both are tail calls: the program's handler may have a very small stack.
static void on_signal(int signal, siginfo_t *info, void *context)
{
	if (signal == SAMPLE_SIGNAL && trigger_is_sample(info))
		handle_sample(info, context);
	else
		actions_forward(signal, info, context);
}

void handler_install(void)
{
	uint64_t mask = masks_real(SIG_BLOCK, 0);
	bool can_resume = call_prepare();

	if (actions_take_signal(on_signal))
		fallback_prefer(FALLBACK_SIGNAL_USED);
	if (!agent.is_attached) // A borrowed thread gets its own mask back anyway.
		masks_change(SIG_SETMASK, &mask, NULL);
	if (!can_resume)
		fallback_distrust(FALLBACK_PRIVATE_LIBC);
}
