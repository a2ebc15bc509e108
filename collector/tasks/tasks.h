// The processes and threads being recorded: what is true of them whatever is measured. A module
// that keeps more for a task has a pointer of its own at the end; see state_of().
#pragma once

#include "collector/output/outputs.h"
#include "collector/sources/agents.h"

#include <sys/queue.h>

// CPU time by the kernel's account, against what the profile holds. modes/accounts.c keeps it.
struct cpu_time {
	int64_t before;  // Used before we came.
	int64_t charged; // Since then, whether sampled or not.
};

struct thread {
	struct process *process;
	int tid, inner_tid;
	char name[TASK_NAME_SIZE];
	char given_name[THREAD_NAME_SIZE]; // By its runtime, or empty.
	int64_t born;                      // Or first seen.
	int64_t seen_at;                   // Its last sign of life.
	int64_t list_children_at;          // Where that is polled: not before this.
	bool has_vanished;                 // From /proc. Its last records may still be in a ring.
	uint64_t routine, signal_stack;    // Zero unless an agent has told us.
	int schedstat_fd, statm_fd;        // See procfs_read_kept().
	struct cpu_time cpu;
	struct batch_index identity;

	struct thread_sampler *sampler;
	struct thread_signals *signals;
	struct thread_quota *quota;
	struct thread_rates *rates;
	struct enrolment *enrolment;
	struct thread_account *account;
	struct recent_samples *recent_samples;
	struct waiter *waiter;
	struct thread_blame *blame;
	struct thread_running *running;
	struct thread_wakes *wakes;
	struct thread_counts *counts;
	struct labels *labels;
	struct open_marker *open_markers;
};

struct process {
	struct tasks *tasks;
	int pid, parent_pid; // The second, when we first saw it.
	struct output *output;
	char title[TASK_NAME_SIZE]; // What the kernel calls it. `name` is the first word of that.
	char name[TASK_NAME_SIZE];
	int64_t born, ended;    // `ended` is zero while it has a thread.
	int64_t image_at;       // Its last exec, or `born`.
	uint64_t layout;        // As in `struct task_stat`, or zero if we have not looked.
	int64_t vanished_at;    // Where perf does not report exits: when we first missed it.
	bool is_untracked;      // perf reports nothing of it, even if it does of the others.
	bool is_our_child;      // It has yet to become the launched command.
	bool awaits_place;      // It has a new program, which may belong in another output.
	bool is_reaped_outside; // Its time will go to a parent that no scope watches.
	bool has_forked, is_kernel_thread;
	bool samples_own_heap; // Its runtime does, so the heap needs no agent.
	bool is_paused;        // By ringside_pause().
	struct table threads;
	size_t threads_seen;
	struct table threads_by_inner_tid, unasked_threads; // See process_inner_thread().
	struct address_space *space;
	int64_t maps_read_at;
	struct root *root;      // For the files that it maps just before it ends. May be NULL.
	bool may_have_new_root; // After an exec. Few programs live long enough to be worth a look.
	struct agent *agent;
	bool maps_agent; // The agent's library is loaded, whether or not it will speak.
	struct cpu_time cpu;
	struct labels
		*cgroup_labels; // NULL for none. They last as long as it does, even if it moves.
	struct batch_index identity;
	struct {
		TAILQ_ENTRY(process) link;
		unsigned reviews_left; // Until it is idle.
		int64_t cpu_time;
		int64_t idle_at; // When it was last found to be idle still, and so to have lost no
				 // thread.
	} activity;

	struct process_sampler *sampler;
	struct process_engine *engine;
	struct unsearched *unsearched;
	struct process_injection *injection;
	struct process_account *account;
	struct last_moments *last_moments;
	struct process_wall *wall;
	struct process_locks *locks;
	struct process_quota *quota;
	struct process_counts *counts;
	struct resident *resident;
	struct heap *heap;
	struct managed_heap *managed_heap;
	const struct stack_hooks *stack_hooks;
	struct runtime_host *runtime_host;
	struct exec_watch *exec_watch;
	struct process_cgroup *cgroup;
	struct reaped *reaped;
};

typedef void mapping_observer(void *context, struct process *process, const struct mapping *mapping,
			      struct binary *binary);

#define RESCAN_REVIEWS 2 // The first finds what has gone, and the second lets go of it.

// Only active processes are visited in a pass: those that have had an event, or have used CPU time,
// in the last few reviews.
struct tasks {
	int64_t now, busy_at; // The current pass, and the last that had an event.
	struct table processes;
	TAILQ_HEAD(process_queue, process) active, idle;
	struct binaries *binaries;
	struct cgroup_cache *cgroups;
	size_t thread_count;
	uint64_t threads_created;     // By fork records, without the first of each process.
	bool has_tracker;             // perf reports forks, mappings and exits,
	unsigned rescan_reviews;      // but it has lost some, so they are polled for so many more
				      // reviews.
	int64_t tracked_until;        // Nothing was lost before this time.
	mapping_observer *on_mapping; // May be NULL.
	void *context;
};

void tasks_init(struct tasks *tasks);
void tasks_deinit(struct tasks *tasks); // It must have no processes.

static inline struct process *tasks_find(const struct tasks *tasks, int pid)
{
	return table_get_pointer(&tasks->processes, (uint32_t)pid);
}

// The bodies of these must not add or remove processes. The second visits those of one output.
#define each_active(each, tasks)                                                                   \
	for (struct process *each = TAILQ_FIRST(&(tasks)->active); each;                           \
	     each = TAILQ_NEXT(each, activity.link))
#define each_process(each, tasks, wanted)                                                          \
	table_each(slot_of_##each, &(tasks)->processes)                                            \
		for (struct process *each = slot_of_##each->pointer;                               \
		     each && each->output == (wanted); each = NULL)

typedef VEC(struct process *) process_list;

// A copy, so that processes may come and go during a walk.
process_list tasks_list_active(const struct tasks *tasks);

// Before a review: asks some of the idle processes, in turn, whether they have used CPU time.
void tasks_poll_idle(struct tasks *tasks);

// perf has missed some reports, so every process is to be polled once.
void tasks_plan_rescan(struct tasks *tasks);

// It is added to the table, as active.
struct process *process_create(struct tasks *tasks, struct output *output, int pid,
			       const char *name, int64_t born);
void process_destroy(struct process *process); // It must have no threads.

// Looks where its root directory is now.
void process_find_root(struct process *process);

// It then has a few reviews left. One that is active keeps its place in the list.
void process_activate(struct process *process);
// After a review. Returns whether that has made it idle.
bool process_count_review(struct process *process);

// By the kernel's account, or -1 once it has been reaped. A change makes the process active.
int64_t process_read_cpu_time(struct process *process);

// perf reports nothing of it.
static inline bool process_is_polled(const struct process *process)
{
	return !process->tasks->has_tracker || process->is_untracked;
}

// Otherwise its threads, children, mappings and end have to be polled, at least for now.
static inline bool process_is_tracked(const struct process *process)
{
	return !process_is_polled(process) && !process->tasks->rescan_reviews;
}

static inline bool process_lives(const struct process *process)
{
	return !process->ended && !process->vanished_at;
}

struct thread *thread_create(struct process *process, int tid, const char *name, int64_t born);
void thread_destroy(struct thread *thread);

// Ask before opening an event: the id may be an agent's claim, and root can open one on anybody.
bool thread_is_gone(const struct thread *thread);

static inline struct thread *process_thread(const struct process *process, int tid)
{
	return table_get_pointer(&process->threads, (uint32_t)tid);
}

typedef VEC(struct thread *) thread_list;

// A copy, so that threads may come and go during a walk.
thread_list process_threads(const struct process *process);

// The first thread if it lives, else another, else NULL.
struct thread *process_any_thread(const struct process *process);

// The thread that knows itself as `inner_tid` in its own PID namespace, or NULL. /proc is asked
// about each thread once.
struct thread *process_inner_thread(struct process *process, int inner_tid);

void process_change_identity(struct process *process); // Its next samples get their labels anew.
void process_rename(struct process *process, const char *name);
void thread_rename(struct thread *thread, const char *name);
void thread_read_name(struct thread *thread);
void thread_give_name(struct thread *thread, const char *name);

static inline const char *thread_shown_name(const struct thread *thread)
{
	return *thread->given_name ? thread->given_name : thread->name;
}

// The scheduler's account of a thread. For one on a core or waiting for one, it lags a little.
struct schedstat {
	int64_t running, runnable;
	uint64_t turns;
};

bool thread_read_schedstat(struct thread *thread, struct schedstat *stat);

static inline struct batch *thread_batch(const struct thread *thread)
{
	return thread->process->output->batch;
}
