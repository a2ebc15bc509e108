#include "collector/processes/tasks.h"

#include "collector/processes/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

struct process *process_create(int pid, const char *name, int64_t born)
{
	struct process *process = xcalloc(1, sizeof(*process));

	process->pid = pid;
	process->born = born;
	process->space = address_space_create();
	process_rename(process, name);
	return process;
}

void process_destroy(struct process *process)
{
	address_space_destroy(process->space);
	table_free(&process->threads);
	table_free(&process->tids_by_inner_tid);
	free(process);
}

struct thread *thread_create(struct process *process, int tid, const char *name, int64_t born)
{
	struct thread *thread = xcalloc(1, sizeof(*thread));

	*thread =
		(struct thread){ .process = process, .tid = tid, .born = born, .schedstat_fd = -1 };
	thread_rename(thread, name);
	process->threads_seen++;
	table_put_pointer(&process->threads, (uint32_t)tid, thread);
	return thread;
}

void thread_destroy(struct thread *thread)
{
	table_remove(&thread->process->threads, (uint32_t)thread->tid);
	if (thread->schedstat_fd >= 0)
		close(thread->schedstat_fd);
	free(thread);
}

struct thread *process_any_thread(const struct process *process)
{
	struct thread *first = process_thread(process, process->pid);

	return first || !process->threads.count ? first : table_next(&process->threads, 0)->pointer;
}

static struct thread *known_inner_thread(const struct process *process, int inner_tid)
{
	return process_thread(process,
			      (int)table_get(&process->tids_by_inner_tid, (uint32_t)inner_tid));
}

struct thread *process_inner_thread(struct process *process, int inner_tid)
{
	struct table asked = { 0 }, *tids = &process->tids_by_inner_tid, known = *tids;

	if (known_inner_thread(process, inner_tid))
		return known_inner_thread(process, inner_tid);
	// Keep the living, and ask only about the threads that are new.
	*tids = (struct table){ 0 };
	table_each(slot, &known) {
		if (process_thread(process, (int)slot->value)) {
			table_put(tids, slot->key, slot->value);
			table_put(&asked, slot->value, true);
		}
	}
	table_each(slot, &process->threads) {
		int tid = (int)slot->key;

		if (!table_get(&asked, tid))
			table_put(tids, procfs_status_number(process->pid, tid, "NSpid", -tid),
				  tid);
	}
	table_free(&known);
	table_free(&asked);
	return known_inner_thread(process, inner_tid);
}

void process_rename(struct process *process, const char *name)
{
	snprintf(process->name, sizeof(process->name), "%s", name);
	process->identity.batch_serial = 0;
	table_each(slot, &process->threads)
		((struct thread *)slot->pointer)->identity.batch_serial = 0;
}

void thread_rename(struct thread *thread, const char *name)
{
	if (!strcmp(thread->name, name))
		return;
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	thread->identity.batch_serial = 0;
	if (thread->tid == thread->process->pid && strcmp(thread->process->name, name) != 0)
		process_rename(thread->process, name);
}

// A kept descriptor is several times cheaper to read, but perf events and binaries need them more.
static bool can_spare(int fd)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd < limit.rlim_cur / 4 * 3;
}

bool thread_read_schedstat(struct thread *thread, struct schedstat *stat)
{
	int fd = thread->schedstat_fd;
	char text[80], *cursor = text;

	if (fd < 0)
		fd = procfs_open(thread->process->pid, thread->tid, "schedstat", O_RDONLY);
	if (fd < 0)
		return false;
	ssize_t got = pread(fd, text, sizeof(text) - 1, 0);

	if (thread->schedstat_fd >= 0 || can_spare(fd))
		thread->schedstat_fd = fd;
	else
		close(fd);
	if (got <= 0)
		return false;
	text[got] = '\0';
	stat->running = strtoll(cursor, &cursor, 10);
	stat->runnable = strtoll(cursor, &cursor, 10);
	stat->turns = strtoull(cursor, &cursor, 10);
	return true;
}
