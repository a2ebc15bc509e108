// What interrupts a thread: a perf event for the whole process, or a CPU timer for each thread.
// Both send their signal only on the way back to user code, so no system call is cut short.
#include "agent/agent.h"
#include "common/wire/sample_event.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>

#define SLOW_PERIOD 1000000000
#define THREAD_CPU_CLOCK(tid) ((clockid_t)(~(unsigned)(tid) << 3 | 6)) // The kernel's encoding.
#define CODE_PERF 6 // TRAP_PERF, and the flag below, are not in every libc's headers.
#define PERF_DELAYED 1

// perf's data lies where a timer's value does.
struct perf_signal {
	int signal, error, code;
	void *address;
	uint64_t data;
	uint32_t type, flags;
};

int trigger_open_event(void)
{
	struct perf_event_attr attributes = sample_event(agent.settings.period);

	if (agent.settings.trigger != TRIGGER_PERF)
		return -1;
	return (int)agent_syscall(SYS_perf_event_open, &attributes, 0, -1, -1,
				  PERF_FLAG_FD_CLOEXEC);
}

void trigger_start_event(int event)
{
	agent_syscall(SYS_ioctl, event, PERF_EVENT_IOC_ENABLE, 0);
}

static bool arm(int timer, uint64_t period)
{
	struct timespec every = { (time_t)(period / 1000000000), (long)(period % 1000000000) };

	return !agent_syscall(SYS_timer_settime, timer, 0, (&(struct itimerspec){ every, every }),
			      NULL);
}

static bool set_timer(uint64_t period)
{
	this_thread.is_timer_slow = period != agent.settings.period;
	if (!this_thread.is_timer_slow)
		period *= 1 + (uint64_t)this_thread.skipped_periods;
	return !this_thread.timer || arm(this_thread.timer - 1, period);
}

int trigger_start_timer_on(int tid)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = agent.signal,
				  .sigev_value.sival_ptr =
					  (void *)sample_value(agent.settings.period),
				  ._sigev_un._tid = tid };
	int timer = 0;

	if (agent_syscall(SYS_timer_create, THREAD_CPU_CLOCK(tid), &event, &timer))
		return -1;
	return arm(timer, agent.settings.period) ? timer : -1;
}

bool trigger_start_timer(void)
{
	this_thread.is_timer_slow = false;
	this_thread.skipped_periods = 0;
	this_thread.timer = trigger_start_timer_on(this_thread.tid) + 1;
	return this_thread.timer;
}

// A thread learns of a timer that attach.c made for it by the first signal. If it then has two, it
// keeps the newer. A thread from a bare clone() shares another's data, and keeps none.
static void adopt_timer(int timer)
{
	bool is_bare = agent_syscall(SYS_gettid) != thread_id();
	int older = is_bare || timer + 1 < this_thread.timer ? timer : this_thread.timer - 1;

	if (older >= 0)
		agent_syscall(SYS_timer_delete, older);
	if (older != timer) {
		this_thread.timer = timer + 1;
		this_thread.is_timer_slow = false;
		this_thread.skipped_periods = 0;
	}
}

// We keep no descriptor for the event. The thread that opened it can still switch it, though only
// together with any that the program opened.
static bool switch_event(int option)
{
	return this_thread.tid == agent.pid && !agent.program_uses_perf &&
	       !agent_syscall(SYS_prctl, option);
}

bool trigger_pause(void)
{
	if (!agent_shared() || !agent_owns_process())
		return true;
	if (agent.link->trigger == TRIGGER_TIMER)
		return set_timer(0);
	if (this_thread.tid != agent.pid)
		return false;
	// Sequentially consistent. Pairs with agent_switch_events(), which could undo ours.
	agent.link->mapping->holds_off = true;
	bool is_contested = agent.link->mapping->is_switching && !agent.link->mapping->retreat;
	bool is_paused = !is_contested && switch_event(PR_TASK_PERF_EVENTS_DISABLE);

	agent.link->mapping->holds_off = is_paused;
	return is_paused;
}

void trigger_resume(void)
{
	if (!agent_shared() || !agent_owns_process())
		return;
	if (this_thread.tid == agent.pid)
		agent.link->mapping->holds_off = false;
	if (agent.link->trigger == TRIGGER_TIMER)
		set_timer(agent.settings.period);
	else if (!agent.link->mapping->retreat)
		switch_event(PR_TASK_PERF_EVENTS_ENABLE);
}

bool trigger_nudge(pthread_t thread)
{
	return !pthread_sigqueue(thread, agent.signal,
				 (union sigval){ .sival_ptr = (void *)(SAMPLE_MARK << 32) });
}

bool trigger_is_sample(const siginfo_t *info)
{
	return (info->si_code == CODE_PERF || info->si_code == SI_TIMER ||
		info->si_code == SI_QUEUE) &&
	       (uintptr_t)info->si_value.sival_ptr >> 32 == SAMPLE_MARK;
}

// The perf event ends with the collector, but a timer has to notice for itself.
static bool timer_is_wanted(const struct shared_header *shared)
{
	bool was_slow = this_thread.is_timer_slow;
	int64_t silence = agent_now() - shared->heartbeat;

	if (shared->dismissed || agent.link->trigger != TRIGGER_TIMER ||
	    (agent.is_attached && silence > ATTACH_SILENCE_MAX))
		set_timer(0);
	else if (was_slow != (silence > HEARTBEAT_TIMEOUT_NS))
		set_timer(was_slow ? agent.settings.period : SLOW_PERIOD);
	return !was_slow && !this_thread.is_timer_slow;
}

// A timer fires only at the kernel's tick, and says how many times it skipped.
static int64_t weigh_timer(const struct shared_header *shared, int64_t period, int overrun)
{
	int64_t weight =
		period * (1 + (int64_t)this_thread.skipped_periods) * (1 + (int64_t)overrun);

	if (!timer_is_wanted(shared))
		return 0;
	if (this_thread.skipped_periods != shared->skipped_periods) {
		this_thread.skipped_periods = shared->skipped_periods;
		set_timer(agent.settings.period);
	}
	return weight;
}

int64_t trigger_weigh(const siginfo_t *info)
{
	const struct shared_header *shared = agent_shared();
	int64_t period = (uint32_t)(uintptr_t)info->si_value.sival_ptr;
	struct perf_signal perf;

	if (!shared)
		return 0;
	// That first signal may also have waited long behind the thread's mask.
	if (info->si_code == SI_TIMER && info->si_timerid + 1 != this_thread.timer) {
		adopt_timer(info->si_timerid);
		return 0;
	}
	if (info->si_code == SI_TIMER)
		return weigh_timer(shared, period, info->si_overrun);
	// A sample that had to wait belongs to other code than it would show. Skipping it also
	// keeps a handler that takes longer than the period from starving the program.
	memcpy(&perf, info, sizeof(perf));
	return perf.flags & PERF_DELAYED || shared->dismissed ? 0 : period;
}
