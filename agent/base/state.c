#include "agent/base/state.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

// Below this, our rings and signal stacks could be what makes an allocation fail.
#define ADDRESS_SPACE_MIN (UINT64_C(4) << 30)

struct agent agent;
__thread struct thread this_thread;

bool agent_may_call(long number)
{
	const struct shared_header *shared = agent_shared();

	// The program may add a filter at any moment. A timer that was left would be worse, though.
	return !agent.forbidden[number] &&
	       (!(agent.is_withdrawn || (shared && shared->has_own_calls)) ||
		this_thread.must_finish || number == SYS_timer_settime);
}

long agent_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
	return agent_may_call(number) ? raw_syscall6(number, a, b, c, d, e, f) : -EPERM;
}

bool agent_owns_process(void)
{
	long pid = agent_syscall(SYS_getpid);

	return pid == agent.pid || pid < 0;
}

int64_t agent_now(void)
{
	struct timespec time = { 0 };

	agent.clock(agent.clock_id, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

bool agent_is_detached(void)
{
	const struct shared_header *shared = agent_shared();

	return agent.is_attached && (!shared || shared->dismissed ||
				     agent_now() - shared->heartbeat > HEARTBEAT_TIMEOUT_NS);
}

bool agent_has_room(void)
{
	struct rlimit space = { RLIM_INFINITY, RLIM_INFINITY }, data = space;

	raw_syscall(SYS_getrlimit, RLIMIT_AS, &space);
	raw_syscall(SYS_getrlimit, RLIMIT_DATA, &data);
	return space.rlim_cur >= ADDRESS_SPACE_MIN && data.rlim_cur >= ADDRESS_SPACE_MIN;
}

bool agent_map_link(void)
{
	if (agent.link)
		return true;
	long page = raw_syscall(SYS_mmap, 0, sizeof(struct link), PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page < 0 || raw_syscall(SYS_madvise, page, sizeof(struct link), MADV_WIPEONFORK))
		return false;
	agent.link = (struct link *)page;
	return true;
}
