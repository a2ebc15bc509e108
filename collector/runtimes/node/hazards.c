#include "collector/runtimes/node/hazards.h"

#include "collector/processes/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IDS_AHEAD 10000

bool hazards_mentions_snapshot(const char *text)
{
	return !fnmatch("*--@(snapshot?blob|build?snapshot)*", text, FNM_EXTMATCH);
}

static bool is_in_the_way(DIR *folder, const char *name)
{
	struct stat status;

	if (fnmatch("perf-+([0-9]).map", name, FNM_EXTMATCH) ||
	    fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) ||
	    status.st_uid == geteuid())
		return false;
	long ahead = strtol(name + strlen("perf-"), NULL, 10) - getpid();

	if (ahead < 0)
		ahead += procfs_setting("kernel/pid_max", 32768);
	return ahead < IDS_AHEAD;
}

static bool look_at_folder(void)
{
	DIR *folder = access("/tmp", W_OK | X_OK) ? NULL : opendir("/tmp");
	bool is_blocked = !folder;

	for (const struct dirent *entry; !is_blocked && (entry = readdir(folder));)
		is_blocked = is_in_the_way(folder, entry->d_name);
	if (folder)
		closedir(folder);
	return is_blocked;
}

// Once is enough, though a suite launches thousands of commands.
bool hazards_may_block_map(void)
{
	static bool is_known, is_blocked;

	if (!is_known)
		is_blocked = look_at_folder();
	is_known = true;
	return is_blocked;
}
