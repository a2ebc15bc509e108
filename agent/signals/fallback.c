#include "agent/signals/fallback.h"

#include "agent/base/clock.h"
#include "agent/base/runtimes.h"
#include "agent/ring/writer.h"
#include "agent/sampler/thread_blocks.h"
#include "agent/sampler/trigger.h"
#include "agent/signals/actions.h"
#include "agent/signals/masks.h"

static atomic_int stopping_pid; // While one of that process's threads is at it.

void fallback_request(enum fallback_reason reason)
{
	struct shared_header *shared = agent_shared();

	if (shared && agent_owns_process())
		shared->fallback = reason;
}

static void stop(enum fallback_reason reason)
{
	// Sequentially consistent. Pairs with the collector, which sets `has_events` and then looks
	// here before it switches an event on.
	trigger_begin_stop(reason);
	fallback_request(reason);
	thread_blocks_delete_timers();
	trigger_await_collector();
	// Ignoring a signal drops it wherever it is pending. A sample that was left would swallow
	// the next signal to its thread.
	actions_ignore(true);
	actions_ignore(false);
	trigger_finish_stop();
	actions_review();
}

void fallback_stop(enum fallback_reason reason)
{
	if (!agent.takes_signal || trigger_has_stopped() || !agent_owns_process())
		return;
	bool had_to_finish = this_thread.must_finish;

	this_thread.must_finish |= agent_syscall(SYS_getpid) > 0;
	// No handler may come in between, and wait for its own thread.
	uint64_t mask = masks_real(SIG_BLOCK, ~LIBC_SIGNALS);

	if (atomic_exchange(&stopping_pid, agent.pid) != agent.pid)
		stop(reason);
	while (!trigger_has_stopped())
		agent_nap();
	masks_real(SIG_SETMASK, mask | (masks_to_program(mask) & SAMPLE_BIT));
	this_thread.must_finish = had_to_finish;
}

void fallback_prefer(enum fallback_reason reason)
{
	if (agent.settings.has_kernel_engine)
		fallback_stop(reason);
}

void fallback_yield(enum fallback_reason reason)
{
	if (!agent.settings.may_yield || agent.is_quiet || runtime_needs_samples())
		return;
	fallback_stop(reason);
	agent.is_quiet = trigger_has_stopped();
}

bool fallback_minds_code(void)
{
	return agent.takes_signal || (agent.settings.must_be_sure && agent_shared());
}

void fallback_withdraw(enum fallback_reason reason)
{
	if (agent.is_withdrawn || !fallback_minds_code())
		return;
	fallback_stop(reason);
	actions_stop_forwarding(reason != FALLBACK_OWN_CALLS);
	actions_note_signal_stack(); // We would not see it set one.
	if (agent.settings.must_be_sure)
		writer_keep_one_ring(); // We would not see it lock its memory either.
	agent.is_withdrawn = agent.is_confined = agent.is_quiet = true;
}

void fallback_distrust(enum fallback_reason reason)
{
	if (agent.settings.must_be_sure)
		fallback_withdraw(reason);
	else
		fallback_yield(reason == FALLBACK_OWN_WAITS ? reason : FALLBACK_GENERATED_CODE);
}

void fallback_after_handshake(void)
{
	agent.link->mapping->fallback = trigger_stop_reason();
	agent.link->mapping->times_calls = runtime_times_calls();
	agent.link->mapping->takes_signal = agent.takes_signal;
}
