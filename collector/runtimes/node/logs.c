#include "collector/runtimes/node/logs.h"

#include "collector/processes/procfs.h"
#include "common/base/clock.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define GAP_MIN (4 * MILLISECOND)
#define GAP_MAX (10 * SECOND)
#define GAP_PER_COST 50 // So that a large folder takes 2% of our time at most.
#define STARTUP SECOND
#define ENTRIES_MAX 100000 // The rings cannot wait for a larger folder.
#define HELD_MAX 64
#define BLOCKS_MAX 2048 // Of 512 bytes.

struct logs {
	const struct writer *writer;
	int pid, inner_pid;
	int first_folder; // The process may have moved on.
	int64_t started, due;
	bool has_found;
	VEC(int) held; // Deleted logs, open for writing.
};

// The log of a worker that has ended is written to no more.
static void release_stalest(struct logs *logs)
{
	int64_t earliest = INT64_MAX;
	size_t stalest = 0;
	struct stat status;

	for (size_t i = 0; i < logs->held.count; i++) {
		if (!fstat(logs->held.items[i], &status) &&
		    writer_modified_at(&status) < earliest) {
			earliest = writer_modified_at(&status);
			stalest = i;
		}
	}
	close(logs->held.items[stalest]);
	vec_swap_remove(&logs->held, stalest);
}

// A log of the same name may be from an earlier --prof: in a container, ids repeat.
static void take_log(struct logs *logs, int folder, const char *name)
{
	int place = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC), fd = -1;

	if (writer_claim(logs->writer, place, "") == CLAIM_WRITERS) {
		fd = writer_reopen(place);
		logs->has_found |= !unlinkat(folder, name, 0);
	}
	if (place >= 0)
		close(place);
	if (fd < 0)
		return;
	if (logs->held.count == HELD_MAX)
		release_stalest(logs);
	vec_push(&logs->held, fd);
}

// Takes `fd`.
static void sweep_folder(struct logs *logs, int fd)
{
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	char pattern[48];

	if (!folder) {
		if (fd >= 0)
			close(fd);
		return;
	}
	snprintf(pattern, sizeof(pattern), "isolate-0x*-%d-v8.log", logs->inner_pid);
	for (size_t i = 0; i < ENTRIES_MAX && (entry = readdir(folder)); i++)
		if (!fnmatch(pattern, entry->d_name, 0))
			take_log(logs, fd, entry->d_name);
	closedir(folder);
}

static void sweep(struct logs *logs)
{
	struct stat status;

	sweep_folder(logs, openat(logs->first_folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	if (logs->has_found) // Then workers have logs too.
		sweep_folder(logs, procfs_open(logs->pid, 0, "cwd", O_RDONLY | O_DIRECTORY));
	// V8 goes on writing where it was, after a hole.
	for (size_t i = logs->held.count; i--;) {
		int fd = logs->held.items[i];

		if (fstat(fd, &status) || (status.st_blocks > BLOCKS_MAX && ftruncate(fd, 0))) {
			close(fd);
			vec_swap_remove(&logs->held, i);
		}
	}
}

struct logs *logs_create(const struct writer *writer, int pid, int inner_pid)
{
	struct logs *logs = xcalloc(1, sizeof(*logs));

	*logs = (struct logs){ writer, pid, inner_pid,
			       procfs_open(pid, 0, "cwd", O_PATH | O_DIRECTORY),
			       .started = clock_now() };
	return logs;
}

void logs_destroy(struct logs *logs)
{
	if (!logs)
		return;
	sweep(logs);
	vec_each(fd, &logs->held)
		close(*fd);
	vec_free(&logs->held);
	if (logs->first_folder >= 0)
		close(logs->first_folder);
	free(logs);
}

int64_t logs_review(struct logs *logs)
{
	int64_t now = clock_now(), age = now - logs->started;

	if (now >= logs->due) {
		int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);

		sweep(logs);
		int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
		int64_t gap = MIN(MAX(GAP_MIN, logs->has_found ? age : age / 4), GAP_MAX);

		logs->due = now + MAX(gap, GAP_PER_COST * cost);
	}
	return age < STARTUP && !logs->has_found ? logs->due : INT64_MAX;
}
