#include "agent/start/fork.h"

#include "agent/api/calls.h"
#include "agent/api/libraries.h"
#include "agent/base/next.h"
#include "agent/ring/handshake.h"
#include "agent/sampler/python.h"
#include "agent/sampler/thread_blocks.h"
#include "agent/sampler/trigger.h"
#include "agent/signals/fallback.h"

static bool follows_forks;
static __thread bool forks_without_agent; // The child cannot tell: it has no rings to look at.

static void before_fork(void)
{
	const struct shared_header *shared = agent_shared();

	if (shared && shared->has_own_calls)
		agent.is_withdrawn = agent.is_confined = true;
	python_before_fork();
	forks_without_agent = agent.is_confined || agent_is_detached();
}

static void after_fork(void)
{
	int parent = agent.pid;

	agent.pid = this_thread.tid = (int)agent_syscall(SYS_getpid);
	thread_blocks_after_fork();
	python_after_fork();
	calls_before_handshake_in_child();
	if (agent.pid < 0 || forks_without_agent || !handshake_connect(parent))
		return;
	libraries_start(true);
	fallback_after_handshake();
	if (this_thread.block && !trigger_start_thread())
		fallback_request(FALLBACK_THREAD_SETUP);
}

// Unlike fork(), it runs no handlers.
INTERPOSED pid_t _Fork(void)
{
	before_fork();
	pid_t child = next()->_Fork();

	if (!child && follows_forks)
		after_fork();
	return child;
}

void agent_follow_forks(void)
{
	if (!follows_forks)
		follows_forks = !pthread_atfork(before_fork, NULL, after_fork);
}
