#include "collector/processes/procfs.h"
#include "tools/suite/suite.h"

#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (5 * SECOND)

// A shell that became ringside by exec may have had jobs of its own.
void strays_spare_present(struct suite *suite)
{
	id_list children = { 0 };

	procfs_children(getpid(), getpid(), &children);
	vec_each(child, &children)
		table_put(&suite->older_children, (uint64_t)*child, 1);
	vec_free(&children);
}

// Those jobs' orphans come to us too, and are known by their group: each test has its own.
bool strays_is_spared(const struct suite *suite, int pid)
{
	return table_get(&suite->older_children, (uint64_t)pid) || getpgid(pid) == getpgrp();
}

// Each one's children become ours in turn.
void strays_end_all(struct suite *suite)
{
	int64_t deadline = clock_now() + PATIENCE;

	for (bool found = true; found && clock_now() < deadline;) {
		id_list children = { 0 };

		found = false;
		procfs_children(getpid(), getpid(), &children);
		vec_each(child, &children)
			if (!strays_is_spared(suite, *child))
				found |= !kill(*child, SIGKILL);
		vec_free(&children);
		if (found)
			recording_step(&suite->recording, clock_now() + MILLISECOND);
		runs_reap(suite);
	}
}
