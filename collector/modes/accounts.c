#include "collector/modes/accounts.h"

#include "collector/modes/last_moments.h"
#include "collector/modes/surplus.h"
#include "common/base/clock.h"

#include <sys/param.h>
#include <unistd.h>

#define TICK_MAX (10 * MILLISECOND) // Of the kernel's timers, and of the times in /proc/PID/stat.
#define BUSY_SHARE 100              // Of a core.
#define SURPLUS_SHARE 100           // Of a process's time, so much may be charged beyond it.
#define SURPLUS_PERIODS_MIN 50      // Briefer processes have too much or too little by turns.

struct accounts {
	int64_t period;
	struct outputs *outputs;
	struct thread_events *events;
	const struct engines *engines;
	const struct rate_limit *limit;
	int64_t total;
	// At most so much was dropped by the kernel's rings, and has not been charged yet.
	int64_t kernel_lost_ns, kernel_lost_at;
	// Samples: by the kernel's count, and by the time that is marked so.
	int64_t lost_reported, lost_marked;
};

struct process_account {
	int64_t surplus;           // Charged to threads that have ended, beyond their accounts.
	int64_t open, unexplained; // At the last review: for living threads, and for none of them.
	struct use use;
	int64_t lost_ns;    // Known to be in dropped samples, and not charged yet.
	int64_t task_clock; // Of its exited threads, by perf's count.
	int64_t kernel_charged;
	bool is_settled;
	bool has_blind_spot; // It has missed more time than the kernel's share explains.
};

struct thread_account {
	int64_t kernel_before, kernel_charged;
	bool is_settled;
};

struct accounts *accounts_create(int64_t period, struct outputs *outputs,
				 struct thread_events *events, const struct engines *engines,
				 const struct rate_limit *limit)
{
	struct accounts *accounts = xcalloc(1, sizeof(*accounts));

	*accounts = (struct accounts){ period, outputs, events, engines, limit, .total = 0 };
	return accounts;
}

static void add_charged(struct accounts *accounts, struct output *output, struct process *process,
			struct thread *thread, int64_t weight)
{
	accounts->total += output->segment ? weight : 0;
	state_of(output, account)->charged += weight;
	if (process)
		process->cpu.charged += weight;
	if (thread)
		thread->cpu.charged += weight;
}

void accounts_charge_labelled(struct accounts *accounts, struct process *process,
			      struct thread *thread, struct labels *labels, struct charge charge)
{
	charge.state = charge.state == STATE_GC ? STATE_GC : STATE_RUNNING;
	charge_tally(process, thread, labels, thread ? TIME_MEASURES : MEASURE_BIT(MEASURE_CPU),
		     charge);
	add_charged(accounts, process->output, process, thread, charge.weight);
}

int64_t accounts_total(const struct accounts *accounts)
{
	return accounts->total;
}

const struct output_account *accounts_of(struct output *output)
{
	return state_of(output, account);
}

void accounts_hand_back(struct output *closed, struct output *origin)
{
	state_of(origin, account)->charged += accounts_of(closed)->charged;
}

bool accounts_are_settled(const struct process *process, const struct thread *thread)
{
	return (process->account && process->account->is_settled) ||
	       (thread && thread->account && thread->account->is_settled);
}

void accounts_note_task_clock(struct process *process, int64_t time)
{
	state_of(process, account)->task_clock += time;
}

void accounts_forget_task_clock(struct process *process)
{
	state_of(process, account)->task_clock = 0;
}

// Takes up to `wanted` out of `pool`.
static int64_t draw(int64_t *pool, int64_t wanted)
{
	int64_t drawn = MIN(*pool, wanted);

	drawn = drawn < 0 ? 0 : drawn;
	*pool -= drawn;
	return drawn;
}

static int64_t deficit(const struct cpu_time *cpu, int64_t used)
{
	return used - cpu->before - cpu->charged;
}

int64_t accounts_slack(const struct accounts *accounts)
{
	return 2 * accounts->period + TICK_MAX + rate_limit_rates(accounts->limit).lag;
}

bool accounts_note_use(const struct accounts *accounts, struct use *use, int64_t used, int64_t now)
{
	if (!use->busy_at || used - use->used > (now - use->read_at) / BUSY_SHARE)
		use->busy_at = now;
	use->used = MAX(use->used, used);
	use->read_at = now;
	return rate_limit_rates(accounts->limit).lag &&
	       now - use->busy_at > accounts_slack(accounts);
}

void accounts_open_thread(struct thread *thread, const struct task_stat *stat)
{
	struct schedstat scheduler;
	struct task_stat own;

	if (thread_read_schedstat(thread, &scheduler))
		thread->cpu.before = scheduler.running;
	if (stat || !procfs_stat(thread->process->pid, thread->tid, &own))
		state_of(thread, account)->kernel_before = (stat ?: &own)->kernel_ns;
}

void accounts_open_process(struct process *process)
{
	process->cpu.before = procfs_cpu_time(process->pid);
}

void accounts_reopen(struct process *process)
{
	process->cpu.before = procfs_cpu_time(process->pid) - process->cpu.charged;
	table_each(slot, &process->threads) {
		struct thread *thread = slot->pointer;

		accounts_open_thread(thread, NULL);
		thread->cpu.before -= thread->cpu.charged;
	}
}

// Events that stay on their CPUs give a process more or fewer samples by chance. Making up only
// for the fewer would inflate the sum, so the scope settles that instead.
static bool is_left_to_scope(const struct accounts *accounts, const struct process *process)
{
	return thread_events_are_per_cpu(accounts->events) &&
	       process_sampler(process) != SAMPLER_AGENT;
}

void accounts_watch_end(struct accounts *accounts, struct process *process)
{
	if (process->is_reaped_outside && thread_events_have_perf(accounts->events) &&
	    !is_left_to_scope(accounts, process))
		last_moments_watch(accounts->events, process);
	else
		last_moments_end(process);
}

void accounts_take_losses(struct process *process)
{
	if (!process->agent)
		return;
	struct agent_losses losses = agent_take_losses(process->agent);

	process->output->batch->stats.lost_agent_ring += losses.samples;
	process->output->batch->stats.lost_damaged += losses.damaged;
	state_of(process, account)->lost_ns += losses.ns;
}

static void charge_mark(struct accounts *accounts, struct process *process, struct thread *thread,
			enum mark mark, int64_t weight, int64_t time)
{
	if (weight <= 0)
		return;
	uint32_t stack = thread ? charge_marked_stack(thread, mark)
				: batch_call(process->output->batch, 0, mark_frame(mark));

	accounts_charge(accounts, process, thread,
			(struct charge){ time, weight, stack, STATE_RUNNING });
	state_of(process->output, account)->unsampled +=
		mark == MARK_UNSAMPLED && process->output->segment ? weight : 0;
	if (mark == MARK_UNSAMPLED && thread)
		thread_note_unsampled(thread, weight);
	if (mark == MARK_KERNEL && process->account)
		process->account->kernel_charged += weight;
	if (mark == MARK_KERNEL && thread)
		state_of(thread, account)->kernel_charged += weight;
}

// The kernel reports a loss only with its next record, which may never come. So the profile gets
// the greater of that count and of what the missing time amounts to.
static void count_lost(struct accounts *accounts, int64_t reported, int64_t marked)
{
	int64_t before = MAX(accounts->lost_reported, accounts->lost_marked);

	accounts->lost_reported += reported;
	accounts->lost_marked += marked;
	accounts->outputs->general.lost_kernel_ring +=
		MAX(accounts->lost_reported, accounts->lost_marked) - before;
}

void accounts_note_lost(struct accounts *accounts, int64_t samples, int64_t most_ns, int64_t now)
{
	if (now - accounts->kernel_lost_at > SECOND)
		accounts->kernel_lost_ns = 0;
	if (!samples && !most_ns)
		return;
	count_lost(accounts, samples, 0);
	accounts->kernel_lost_ns += most_ns;
	accounts->kernel_lost_at = clock_now(); // We may have been stopped since the pass began.
}

static int64_t draw_kernel_lost(struct accounts *accounts, int64_t wanted)
{
	int64_t lost = draw(&accounts->kernel_lost_ns, wanted);

	count_lost(accounts, 0, lost / accounts->period);
	return lost;
}

// `kernel_most` is how much of it can have been the kernel's.
static void charge_missing(struct accounts *accounts, struct process *process,
			   struct thread *thread, int64_t missing, int64_t kernel_most,
			   int64_t time)
{
	int64_t lost = draw(&state_of(process, account)->lost_ns, missing);

	if (process_sampler(process) != SAMPLER_NONE && !(thread && thread_is_signalled(thread)))
		lost += draw_kernel_lost(accounts, missing - lost);
	missing -= lost;
	int64_t kernel = engines_miss_kernel_time(accounts->engines, process)
				 ? draw(&missing, kernel_most)
				 : 0;

	charge_mark(accounts, process, thread, MARK_LOST, lost, time);
	charge_mark(accounts, process, thread, MARK_KERNEL, kernel, time);
	charge_mark(accounts, process, thread, MARK_UNSAMPLED, missing, time);
}

// For a task that can no longer be asked. While a thread's samples come, each period that is
// missing was spent in the kernel; only the first and the last are anybody's guess.
static int64_t presumed_kernel_time(const struct accounts *accounts, struct process *process,
				    int64_t missing)
{
	if (state_of(process, account)->has_blind_spot ||
	    thread_events_reach(accounts->events) == PERF_THREAD) // It may have had no event.
		return 0;
	return missing - 2 * accounts->period;
}

static int64_t kernel_time_left(const struct accounts *accounts, struct thread *thread,
				int64_t missing)
{
	struct task_stat stat;

	if (!engines_miss_kernel_time(accounts->engines, thread->process))
		return 0;
	if (missing < TICK_MAX || procfs_stat(thread->process->pid, thread->tid, &stat))
		return presumed_kernel_time(accounts, thread->process, missing);
	// The kernel splits user from system time by sampling too, so allow it some error.
	int64_t counted = stat.kernel_ns - state_of(thread, account)->kernel_before;
	int64_t left = counted + counted / 8 + TICK_MAX - state_of(thread, account)->kernel_charged;

	state_of(thread->process, account)->has_blind_spot = left < missing / 2;
	return counted ? left : 0;
}

// Returns what is still open for the thread, which may be negative.
static int64_t review_thread(struct accounts *accounts, struct thread *thread, bool is_last,
			     int64_t process_deficit)
{
	struct schedstat stat;

	if (state_of(thread, account)->is_settled || !thread_read_schedstat(thread, &stat))
		return 0;
	thread_events_note_time(accounts->events, thread, stat.running);
	int64_t open = deficit(&thread->cpu, stat.running);
	int64_t missing = MIN(open, process_deficit) - (is_last ? 0 : accounts_slack(accounts));

	if (missing <= 0)
		return open;
	charge_missing(accounts, thread->process, thread, missing,
		       kernel_time_left(accounts, thread, missing),
		       thread->process->account->use.busy_at);
	return open - missing;
}

static int64_t review_threads(struct accounts *accounts, struct process *process, bool seen_lately,
			      bool is_last, int64_t used)
{
	int64_t open = 0;

	table_each(slot, &process->threads) {
		struct thread *thread = slot->pointer;

		if ((thread->cpu.charged && process->tasks->now - thread->seen_at < SECOND) ==
		    seen_lately)
			open += review_thread(accounts, thread, is_last,
					      deficit(&process->cpu, used));
	}
	return open;
}

static int64_t lighten(struct accounts *accounts, struct output *output, struct process *process,
		       int64_t used, int64_t surplus)
{
	if (used < SURPLUS_PERIODS_MIN * accounts->period)
		return 0;
	int64_t lag = rate_limit_rates(accounts->limit).lag;
	// At lowered rates a surplus comes fast, and a share of a long life would spoil whole
	// files.
	int64_t allowed = MIN(used / SURPLUS_SHARE, lag ?: INT64_MAX);
	int64_t taken = surplus_take_back(output->batch, process, surplus - allowed);

	add_charged(accounts, output, process, NULL, -taken);
	return taken;
}

int64_t accounts_take_back(struct accounts *accounts, struct output *output, int64_t used,
			   int64_t surplus)
{
	return lighten(accounts, output, NULL, used, surplus);
}

static void take_back_surplus(struct accounts *accounts, struct process *process, int64_t used,
			      int64_t margin)
{
	// A clock that has gone back belongs to another process with the same id.
	if (used >= state_of(process, account)->use.used && !process->account->is_settled &&
	    !is_left_to_scope(accounts, process))
		lighten(accounts, process->output, process, used - process->cpu.before,
			-deficit(&process->cpu, used) - margin);
}

void accounts_review(struct accounts *accounts, struct process *process, bool is_last)
{
	struct process_account *own = state_of(process, account);
	int64_t used = process_read_cpu_time(process);

	accounts_take_losses(process);
	if (used >= 0)
		accounts_watch_end(accounts, process);
	if (is_left_to_scope(accounts, process))
		return;
	take_back_surplus(accounts, process, used, accounts->period + TICK_MAX / 2);
	// At lowered rates much is left open, and a process that has gone idle gets no more
	// samples.
	is_last |= accounts_note_use(accounts, &own->use, used, process->tasks->now);
	int64_t margin = is_last ? 0 : accounts_slack(accounts);

	if (used < 0 || own->is_settled ||
	    deficit(&process->cpu, used) <= margin + (is_last ? 0 : own->open))
		return;
	// Of many threads, the few that have samples mostly explain it.
	int64_t open = review_threads(accounts, process, true, is_last, used);

	if (is_last || deficit(&process->cpu, used) > open + margin)
		open += review_threads(accounts, process, false, is_last, used);
	// What the living threads do not explain was used by threads that have ended. Their own
	// last records may still be in a ring, so it is charged only when a later review agrees.
	int64_t unexplained = deficit(&process->cpu, used) - (is_last ? 0 : open + margin);
	int64_t missing = is_last ? unexplained : MIN(unexplained, own->unexplained);

	if (missing > 0)
		charge_missing(accounts, process, NULL, missing, 0, own->use.busy_at);
	own->unexplained = unexplained - (missing > 0 ? missing : 0);
	own->open = open;
}

// perf's count is close, but includes time that a hypervisor took away, and the kernel can mix it
// up with that of another profiler's event that a thread's offspring inherit. So it serves only
// where no scope will settle the total, and only to add what the samples can have missed: the ends
// of each thread, and the kernel's time of a lone thread if that is not sampled.
static int64_t usable_task_clock(const struct accounts *accounts, struct process *process)
{
	int64_t count = state_of(process, account)->task_clock;
	int64_t life = process->ended - process->born, threads = (int64_t)process->threads_seen;
	int64_t most = MAX(process->cpu.charged, process->account->use.used) +
		       2 * (threads + 1) * accounts->period;

	if (threads == 1 && engines_miss_kernel_time(accounts->engines, process))
		most = life;
	return !process->output->scope && !process->cpu.before && life < SECOND &&
			       count <= MIN(most, life * threads)
		       ? count
		       : 0;
}

int64_t accounts_least_used(struct process *process)
{
	int64_t charged = MAX(process->cpu.before, 0) + process->cpu.charged;

	if (state_of(process, account)->is_settled)
		return charged;
	return MAX(charged, process->account->use.used);
}

int64_t accounts_marked_kernel(struct process *process)
{
	return state_of(process, account)->kernel_charged;
}

void accounts_note_shortfall(struct output *output)
{
	batch_note(output->batch,
		   "The total may be a little low, because a process was reaped outside the "
		   "recording. What it and its children used without a sample, in its last half "
		   "second at most, is missing.");
}

// For one that has been reaped. Returns -1 if nothing more is known than what has been charged.
static int64_t last_known_use(struct accounts *accounts, struct process *process)
{
	bool is_whole;
	int64_t used = last_moments_used(process, &is_whole);

	// What reviews have left open, a little for each thread, was used at the least.
	used = MAX(used, state_of(process, account)->use.used);
	if (process->is_reaped_outside && !is_whole && !process->account->is_settled &&
	    !is_left_to_scope(accounts, process))
		accounts_note_shortfall(process->output);
	return used && deficit(&process->cpu, used) > 0 ? used : -1;
}

// Samples are a statistic, so a task may have been charged more than it used. That is set against
// what the next ones are missing, to keep the sum true.
static int64_t offset_surplus(int64_t *surplus, int64_t missing)
{
	*surplus += missing < 0 ? -missing : 0;
	return missing - draw(surplus, missing);
}

// An agent's figure is untrusted, but no task outruns the clock on every core.
static bool is_believable(int64_t missing, int64_t born, int64_t time)
{
	return missing < 10 * SECOND ||
	       missing / sysconf(_SC_NPROCESSORS_CONF) <= time - born + SECOND;
}

void accounts_settle_thread(struct accounts *accounts, struct thread *thread, int64_t used,
			    int64_t time)
{
	struct process *process = thread->process;
	int64_t missing = deficit(&thread->cpu, used);

	if (accounts_are_settled(process, thread) || is_left_to_scope(accounts, process) ||
	    !is_believable(missing, thread->born, time))
		return;
	accounts_take_losses(process);
	missing = offset_surplus(&state_of(process, account)->surplus, missing);
	charge_missing(accounts, process, thread, missing,
		       presumed_kernel_time(accounts, process, missing), time);
	state_of(thread, account)->is_settled = true;
}

static void settle_process(struct accounts *accounts, struct process *process, int64_t used,
			   int64_t time)
{
	bool is_single = process->threads_seen == 1;
	int64_t missing = deficit(&process->cpu, used);

	if (state_of(process, account)->is_settled || is_left_to_scope(accounts, process) ||
	    !is_believable(missing, process->born, time))
		return;
	accounts_take_losses(process);
	missing = offset_surplus(&state_of(process->output, account)->surplus, missing);
	charge_missing(accounts, process, is_single ? process_any_thread(process) : NULL, missing,
		       is_single ? presumed_kernel_time(accounts, process, missing) : 0, time);
	state_of(process, account)->is_settled = true;
}

void accounts_settle_process(struct accounts *accounts, struct process *process, int64_t used,
			     int64_t time)
{
	take_back_surplus(accounts, process, used, accounts->period);
	settle_process(accounts, process, used, time);
}

static void settle_ended(struct accounts *accounts, struct process *process)
{
	int64_t used = procfs_cpu_time(process->pid); // A zombie can still be asked.

	if (used >= 0)
		return accounts_settle_process(accounts, process, used, process->ended);
	used = usable_task_clock(accounts, process) ?: last_known_use(accounts, process);
	if (used >= 0)
		settle_process(accounts, process, used, process->ended);
}

void accounts_close_process(struct accounts *accounts, struct process *process)
{
	if (process->ended)
		return settle_ended(accounts, process);
	accounts_review(accounts, process, true);
	process->account->is_settled |= process->activity.cpu_time >= 0;
}

void accounts_end_process(struct accounts *accounts, struct process *process)
{
	settle_ended(accounts, process);
	if (!state_of(process, account)->is_settled)
		charge_missing(accounts, process, NULL, state_of(process, account)->lost_ns, 0,
			       process->ended);
	last_moments_end(process);
	state_of(process->output, account)->ended_count++;
}

void accounts_charge_remainder(struct accounts *accounts, struct output *output,
			       struct remainder_owner whose, struct remainder missing, int64_t time)
{
	struct process owner = { .pid = whose.pid,
				 .output = output,
				 .cgroup_labels = whose.cgroup_labels };
	int64_t lost = draw_kernel_lost(accounts, missing.all), rest = missing.all - lost;
	int64_t kernel = draw(&rest, missing.in_kernel);

	process_rename(&owner, whose.name);
	charge_mark(accounts, &owner, NULL, MARK_LOST, lost, time);
	charge_mark(accounts, &owner, NULL, MARK_KERNEL, kernel, time);
	charge_mark(accounts, &owner, NULL, MARK_UNSAMPLED, rest, time);
}
