#include "collector/processes/memory.h"

#include "collector/processes/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

#define PAGE 4096

// The kernel stops at a page that is not there only between pieces.
size_t process_read_memory(const struct process *process, uint64_t address, void *bytes,
			   size_t size)
{
	const struct thread *thread = process_any_thread(process);
	size_t first = PAGE - address % PAGE < size ? PAGE - address % PAGE : size;
	struct iovec from[] = { { (void *)address, first },
				{ (void *)(address + first), size - first } };
	ssize_t got = thread ? process_vm_readv(thread->tid, &(struct iovec){ bytes, size }, 1,
						from, first < size ? 2 : 1, 0)
			     : 0;

	return got < 0 ? 0 : (size_t)got;
}

int process_open_memory(const struct process *process)
{
	const struct thread *thread = process_any_thread(process);

	return thread ? procfs_open(process->pid, thread->tid, "mem", O_WRONLY) : -ESRCH;
}
