// The start of an agent that is injected into a running process, and each later start of any agent.
//
// Threads that were there before keep their own masks and stacks, so only those that the collector
// names get a timer. Nothing is undone when the collector goes: with no trigger, the handler and
// the stand-ins only pass things on.
#include "agent/agent.h"
#include "agent/stand_ins/next.h"

#include <sys/single_threaded.h>

// A timer outlives its thread, and one that never fired is known nowhere else.
static int timers[ATTACH_THREADS_MAX];
static size_t timer_count;
static int timers_owner; // A forked child has none of them, and numbers its own from zero.

static void start_timers(const char *text)
{
	for (uint64_t tid; timer_count < ATTACH_THREADS_MAX && read_field(&text, &tid);) {
		int timer = trigger_start_timer_on((int)tid);

		if (timer >= 0)
			timers[timer_count++] = timer;
	}
}

// The kernel gives a process each id only once, so one that is gone already does no harm.
static void delete_timers(void)
{
	for (size_t i = 0; timers_owner == agent.pid && i < timer_count; i++)
		agent_syscall(SYS_timer_delete, timers[i]);
	timer_count = 0;
	timers_owner = agent.pid;
}

static bool take_signal(void)
{
	if (!actions_take_signal(agent.settings.trigger == TRIGGER_PERF ? SIGTRAP : SIGURG))
		return false;
	// Only a thread itself can ask for its alternate stack, or be given one.
	stack_t current = { 0 };

	agent_syscall(SYS_sigaltstack, NULL, &current);
	bool has_no_signal_stack = __libc_single_threaded && !current.ss_size;

	actions_adopt_handlers(!has_no_signal_stack);
	if (has_no_signal_stack)
		threads_shelter_main();
	return true;
}

static enum attach_outcome begin(const struct agent_settings *settings)
{
	if (agent_shared() && meeting_collector_lives())
		return ATTACH_BUSY;
	if (!agent_has_room() || !agent_map_link() || !threads_prepare())
		return ATTACH_NO_ROOM;
	next();
	clock_find();
	agent.settings = *settings;
	agent.pid = (int)agent_syscall(SYS_getpid);
	delete_timers();
	agent.is_attached = true;
	agent.program_uses_perf = true; // It may have, before we came.
	if (settings->trigger && !agent.signal && !take_signal())
		return ATTACH_NO_MEETING;
	agent_follow_forks();
	if (settings->trigger && agent.signal != SIGTRAP)
		agent.settings.trigger = TRIGGER_TIMER;
	return meeting_greet(agent.settings.trigger, -1, 0) ? ATTACH_DONE : ATTACH_NO_MEETING;
}

__attribute__((visibility("default"))) int ringside_attach(const char *text);

int ringside_attach(const char *text)
{
	struct agent_settings settings;

	if (!read_settings(&text, &settings))
		return ATTACH_OTHER_VERSION;
	bool is_repeated = agent_shared() && settings.secret == agent.settings.secret;
	enum attach_outcome outcome = is_repeated ? ATTACH_DONE : begin(&settings);

	if (outcome != ATTACH_DONE)
		return outcome;
	patch_imports();
	if (!is_repeated) {
		api_offer_to_later_libraries();
		api_start(false);
	}
	if (agent.link->trigger == TRIGGER_TIMER)
		start_timers(text);
	return ATTACH_DONE;
}
