#include "collector/tasks/tasks.h"

#include "collector/os/procfs.h"
#include "collector/tasks/binaries.h"
#include "common/base/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ACTIVE_REVIEWS 3   // accounts.c needs two that agree.
#define IDLE_POLLS_MAX 128 // In one review.
// The kernel adds up a process's time from all its threads, which is slow for thousands.
#define POLL_GAP_PER_THREAD (50 * MICROSECOND)

void tasks_init(struct tasks *tasks)
{
	*tasks = (struct tasks){ .binaries = binaries_create() };
	TAILQ_INIT(&tasks->active);
	TAILQ_INIT(&tasks->idle);
}

void tasks_deinit(struct tasks *tasks)
{
	binaries_destroy(tasks->binaries);
	table_free(&tasks->processes);
}

static void move(struct process *process, struct process_queue *from, struct process_queue *to)
{
	TAILQ_REMOVE(from, process, activity.link);
	TAILQ_INSERT_TAIL(to, process, activity.link);
}

void process_activate(struct process *process)
{
	if (!process->activity.reviews_left)
		move(process, &process->tasks->idle, &process->tasks->active);
	process->activity.reviews_left = ACTIVE_REVIEWS;
}

bool process_count_review(struct process *process)
{
	if (--process->activity.reviews_left)
		return false;
	move(process, &process->tasks->active, &process->tasks->idle);
	return true;
}

int64_t process_read_cpu_time(struct process *process)
{
	int64_t used = procfs_cpu_time(process->pid);

	if (used != process->activity.cpu_time)
		process_activate(process);
	return process->activity.cpu_time = used;
}

static void poll_idle(struct process *process)
{
	int64_t now = process->tasks->now;

	if (now - process->activity.idle_at < (int64_t)process->threads.count * POLL_GAP_PER_THREAD)
		return;
	process_read_cpu_time(process);
	if (!process->activity.reviews_left)
		process->activity.idle_at = now;
}

void tasks_poll_idle(struct tasks *tasks)
{
	struct process *process, *last = TAILQ_LAST(&tasks->idle, process_queue);

	for (int i = 0; last && i < IDLE_POLLS_MAX; i++) {
		process = TAILQ_FIRST(&tasks->idle);
		move(process, &tasks->idle, &tasks->idle);
		poll_idle(process);
		if (process == last)
			break;
	}
}

process_list tasks_list_active(const struct tasks *tasks)
{
	process_list processes = { 0 };

	each_active(process, tasks)
		vec_push(&processes, process);
	return processes;
}

void tasks_plan_rescan(struct tasks *tasks)
{
	tasks->rescan_reviews = RESCAN_REVIEWS;
	table_each(slot, &tasks->processes)
		process_activate(slot->pointer);
}

struct process *process_create(struct tasks *tasks, struct output *output, int pid,
			       const char *name, int64_t born)
{
	struct process *process = xcalloc(1, sizeof(*process));

	*process = (struct process){ .tasks = tasks,
				     .output = output,
				     .pid = pid,
				     .born = born,
				     .image_at = born,
				     .space = address_space_create(),
				     .activity.reviews_left = ACTIVE_REVIEWS };
	process_rename(process, name);
	table_put_pointer(&tasks->processes, (uint32_t)pid, process);
	TAILQ_INSERT_TAIL(&tasks->active, process, activity.link);
	return process;
}

void process_destroy(struct process *process)
{
	struct tasks *tasks = process->tasks;
	void *states[] = { process->sampler,   process->engine,     process->unsearched,
			   process->injection, process->account,    process->wall,
			   process->resident,  process->exec_watch, process->reaped,
			   process->cgroup,    process->locks,      process->quota,
			   process->counts };

	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		free(states[i]);
	TAILQ_REMOVE(process->activity.reviews_left ? &tasks->active : &tasks->idle, process,
		     activity.link);
	table_remove(&tasks->processes, (uint32_t)process->pid);
	address_space_destroy(process->space);
	root_release(process->root);
	table_free(&process->threads);
	table_free(&process->threads_by_inner_tid);
	table_free(&process->unasked_threads);
	free(process);
}

void process_find_root(struct process *process)
{
	const struct thread *thread = process_any_thread(process);
	int fd = procfs_open(thread ? thread->tid : process->pid, 0, "root", O_PATH | O_DIRECTORY);

	process->may_have_new_root = false;
	if (fd < 0)
		return;
	struct root *old = process->root;

	process->root = root_from_fd(fd);
	root_release(old);
	close(fd);
}

struct thread *thread_create(struct process *process, int tid, const char *name, int64_t born)
{
	struct thread *thread = xcalloc(1, sizeof(*thread));

	*thread = (struct thread){ .process = process,
				   .tid = tid,
				   .born = born,
				   .seen_at = born,
				   .schedstat_fd = -1,
				   .statm_fd = -1 };
	thread_rename(thread, name);
	process->threads_seen++;
	process->tasks->thread_count++;
	table_put_pointer(&process->threads, (uint32_t)tid, thread);
	table_put_pointer(&process->unasked_threads, (uint32_t)tid, thread);
	return thread;
}

void thread_destroy(struct thread *thread)
{
	struct process *process = thread->process;

	process->tasks->thread_count--;
	table_remove(&process->threads, (uint32_t)thread->tid);
	table_remove(&process->unasked_threads, (uint32_t)thread->tid);
	// A newer thread may have been given its inner id.
	if (table_get_pointer(&process->threads_by_inner_tid, (uint32_t)thread->inner_tid) ==
	    thread)
		table_remove(&process->threads_by_inner_tid, (uint32_t)thread->inner_tid);
	if (thread->schedstat_fd >= 0)
		close(thread->schedstat_fd);
	if (thread->statm_fd >= 0)
		close(thread->statm_fd);
	free(thread->sampler);
	free(thread->signals);
	free(thread->quota);
	free(thread->rates);
	free(thread->enrolment);
	free(thread->account);
	free(thread->counts);
	free(thread->recent_samples);
	free(thread);
}

struct thread *process_any_thread(const struct process *process)
{
	struct thread *first = process_thread(process, process->pid);

	return first || !process->threads.count ? first : table_next(&process->threads, 0)->pointer;
}

struct thread *process_inner_thread(struct process *process, int inner_tid)
{
	struct table *known = &process->threads_by_inner_tid;

	if (table_get(known, (uint32_t)inner_tid))
		return table_get_pointer(known, (uint32_t)inner_tid);
	table_each(slot, &process->unasked_threads) {
		struct thread *thread = slot->pointer;

		thread->inner_tid =
			(int)procfs_status_number(process->pid, thread->tid, "NSpid", 0);
		if (thread->inner_tid)
			table_put_pointer(known, (uint32_t)thread->inner_tid, thread);
	}
	table_free(&process->unasked_threads);
	return table_get_pointer(known, (uint32_t)inner_tid);
}

void process_change_identity(struct process *process)
{
	process->identity.batch_serial = 0;
	table_each(slot, &process->threads)
		((struct thread *)slot->pointer)->identity.batch_serial = 0;
}

void process_rename(struct process *process, const char *name)
{
	// A title that a program gives itself may go on with its arguments, and so with a secret.
	snprintf(process->title, sizeof(process->title), "%s", name);
	snprintf(process->name, sizeof(process->name), "%.*s", (int)strcspn(name, " \t:=@?"), name);
	process_change_identity(process);
}

void thread_rename(struct thread *thread, const char *name)
{
	struct process *process = thread->process;

	if (thread->tid == process->pid && strcmp(process->title, name) != 0)
		process_rename(process, name);
	name = strcmp(name, process->title) ? name : process->name;
	if (!strcmp(thread->name, name))
		return;
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	thread->identity.batch_serial = 0;
}

void thread_give_name(struct thread *thread, const char *name)
{
	if (!strncmp(thread->given_name, name, sizeof(thread->given_name) - 1))
		return;
	snprintf(thread->given_name, sizeof(thread->given_name), "%s", name);
	thread->identity.batch_serial = 0;
}

bool thread_read_schedstat(struct thread *thread, struct schedstat *stat)
{
	char text[80], *cursor = text;

	if (procfs_read_kept(thread->process->pid, thread->tid, "schedstat", &thread->schedstat_fd,
			     text, sizeof(text)) <= 0)
		return false;
	stat->running = strtoll(cursor, &cursor, 10);
	stat->runnable = strtoll(cursor, &cursor, 10);
	stat->turns = strtoull(cursor, &cursor, 10);
	return true;
}

thread_list process_threads(const struct process *process)
{
	thread_list threads = { 0 };

	table_each(slot, &process->threads)
		vec_push(&threads, slot->pointer);
	return threads;
}

bool thread_is_gone(const struct thread *thread)
{
	return tgkill(thread->process->pid, thread->tid, 0) && errno == ESRCH;
}

void thread_read_name(struct thread *thread)
{
	char name[TASK_NAME_SIZE + 1];
	ssize_t length = procfs_read(thread->process->pid, thread->tid, "comm", name, sizeof(name));

	if (length > 0) {
		name[length - 1] = '\0';
		thread_rename(thread, name);
	}
}
