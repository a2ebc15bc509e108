// The start of an agent that is injected into a running process, and each later start of any agent.
//
// A thread that was there before takes no samples until the collector has borrowed it to give it a
// signal stack. Nothing is undone when the collector goes: with no trigger, the handler and the
// interposed functions only pass things on.
#include "agent/api/libraries.h"
#include "agent/base/clock.h"
#include "agent/base/next.h"
#include "agent/interpose/endings.h"
#include "agent/interpose/generated_code.h"
#include "agent/interpose/imports.h"
#include "agent/interpose/loaded_code.h"
#include "agent/interpose/threads.h"
#include "agent/ring/handshake.h"
#include "agent/sampler/thread_blocks.h"
#include "agent/signals/actions.h"
#include "agent/signals/fallback.h"
#include "agent/signals/handler.h"
#include "agent/start/fork.h"
#include "agent/start/settings.h"

static void heed_code(uint64_t found)
{
	loaded_code_watch();
	if (found & CODE_HAS_OWN_CALLS)
		fallback_withdraw(FALLBACK_OWN_CALLS);
	if (found & CODE_PREFERS_KERNEL)
		fallback_distrust(FALLBACK_OWN_WAITS);
	if (found & CODE_IS_GENERATED)
		generated_code_note_earlier();
}

static enum attach_outcome begin(const struct agent_settings *settings)
{
	if (agent_shared() && handshake_collector_lives())
		return ATTACH_BUSY;
	if (!agent_has_room() || !agent_map_link() || !threads_prepare())
		return ATTACH_NO_ROOM;
	next();
	clock_find();
	agent.settings = *settings;
	agent.pid = (int)agent_syscall(SYS_getpid);
	thread_blocks_delete_timers();
	agent.is_attached = true;
	agent_follow_forks();
	endings_watch();
	if (!handshake_connect(0))
		return ATTACH_NO_HANDSHAKE;
	patch_imports();
	agent.is_withdrawn = false;
	if (settings->trigger && !agent.takes_signal) {
		handler_install();
		actions_adopt_handlers();
	}
	libraries_make_agent_global();
	libraries_start(false);
	heed_code(settings->code_found);
	fallback_after_handshake();
	return ATTACH_DONE;
}

#pragma GCC visibility push(default)
int ringside_attach(const char *text);
int ringside_attach_thread(const char *unused);
#pragma GCC visibility pop

int ringside_attach(const char *text)
{
	struct agent_settings settings;

	if (!read_settings(&text, &settings))
		return ATTACH_OTHER_VERSION;
	this_thread.must_finish = true; // The injection has got past any filter that there is.
	enum attach_outcome outcome = begin(&settings);

	this_thread.must_finish = false;
	return outcome;
}

int ringside_attach_thread(const char *unused)
{
	(void)unused;
	return agent_shared() && threads_adopt_running() ? ATTACH_DONE : ATTACH_NO_ROOM;
}
