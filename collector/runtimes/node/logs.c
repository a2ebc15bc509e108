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
#define STARTUP SECOND
#define ENTRIES_MAX 100000 // The rings cannot wait for a larger folder.

struct logs logs_open(int pid, int inner_pid, int64_t now)
{
	return (struct logs){ pid, inner_pid, procfs_open(pid, 0, "cwd", O_PATH | O_DIRECTORY),
			      .started = now };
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
			logs->has_found |= !unlinkat(fd, entry->d_name, 0);
	closedir(folder);
}

static void sweep(struct logs *logs)
{
	sweep_folder(logs, openat(logs->first_folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	if (logs->has_found) // Then workers have logs too.
		sweep_folder(logs, procfs_open(logs->pid, 0, "cwd", O_RDONLY | O_DIRECTORY));
}

int64_t logs_review(struct logs *logs, int64_t now)
{
	int64_t age = now - logs->started;

	if (now >= logs->due) {
		sweep(logs);
		logs->due = now + MAX(GAP_MIN, logs->has_found ? age : age / 4);
	}
	return age < STARTUP && !logs->has_found ? logs->due : INT64_MAX;
}

void logs_close(struct logs *logs)
{
	sweep(logs);
	if (logs->first_folder >= 0)
		close(logs->first_folder);
}
