// What /proc tells of the system call that a thread is in.
#pragma once

#include "collector/os/procfs.h"

#include <stdlib.h>

// The file holds "running", or "-1 SP PC", or "NUMBER ARGUMENT... SP PC". Returns how many.
static inline size_t read_call(pid_t tid, uint64_t values[static 9])
{
	char *text = (char *)procfs_field(tid, 0, "syscall", ""), *end;
	size_t count = 0;

	for (; count < 9; count++, text = end) {
		values[count] = strtoull(text, &end, 0);
		if (end == text)
			break;
	}
	return count;
}
