// mlockall(), without the agent's memory counting against the program's limit.
#include "agent/base/next.h"
#include "agent/ring/handshake.h"
#include "agent/ring/writer.h"
#include "agent/sampler/thread_blocks.h"

#include <fcntl.h>
#include <link.h>
#include <sys/resource.h>

// A search for the lowest of our ranges that ends after `from`, or else an order to unlock all.
struct ranges {
	bool unlocks;
	uintptr_t from, start, end;
};

static void offer(struct ranges *ranges, const void *memory, size_t size)
{
	uintptr_t start = (uintptr_t)memory,
		  end = (start + size + page_bytes() - 1) & -page_bytes();

	if (ranges->unlocks) {
		agent_syscall(SYS_munlock, start, size);
	} else if (size && end > ranges->from && start < ranges->start) {
		ranges->start = start;
		ranges->end = end;
	}
}

static int offer_module(struct dl_phdr_info *module, size_t size, void *ranges)
{
	size = 0;
	for (size_t i = 0; i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_LOAD)
			size = module->dlpi_phdr[i].p_vaddr + module->dlpi_phdr[i].p_memsz;
	if (strstr(module->dlpi_name, "libringside-"))
		offer(ranges, (void *)module->dlpi_addr, size);
	return 0;
}

static void offer_all(struct ranges *ranges)
{
	const struct link *link = agent.link;

	dl_iterate_phdr(offer_module, ranges);
	for (const struct thread_block *block = thread_blocks_all(); block; block = block->next)
		offer(ranges, block, sizeof(*block));
	if (!link)
		return;
	offer(ranges, link, sizeof(*link));
	if (!link->mapping)
		return;
	size_t table = link->mapping->heap.table_offset;

	offer(ranges, link->mapping, shared_size(link->ring_count));
	offer(ranges, (char *)link->mapping + table, link->mapping_size - table);
}

// Adds up the program's parts of a mapping, and with `flags` locks them.
static size_t visit_mapping(uintptr_t at, uintptr_t end, int flags)
{
	size_t total = 0;

	while (at < end) {
		struct ranges ours = { .from = at, .start = end, .end = end };

		offer_all(&ours);
		if (ours.start > at) {
			total += ours.start - at;
			// Like mlockall(), it goes on past memory that cannot be filled.
			if (flags)
				agent_syscall(SYS_mlock2, at, ours.start - at,
					      flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
		}
		at = ours.end;
	}
	return total;
}

// The same for all mappings, as far as `limit`. Returns whether they fit.
static bool visit_mappings(size_t limit, int flags)
{
	long fd =
		agent_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	uintptr_t bounds[2] = { 0 };
	size_t total = 0, field = 0;
	char text[256];

	if (fd < 0)
		return false;
	for (long got;
	     total <= limit && (got = agent_syscall(SYS_read, fd, text, sizeof(text))) > 0;)
		for (const char *c = text; c < text + got; c++) {
			if (*c == '\n') {
				// A page in the kernel's half does not count.
				total += (long)bounds[0] < 0
						 ? 0
						 : visit_mapping(bounds[0], bounds[1], flags);
				bounds[0] = bounds[1] = field = 0;
			} else if (*c < '0') {
				field++;
			} else if (field < 2) {
				bounds[field] =
					bounds[field] * 16 + (*c <= '9' ? *c - '0' : *c - 'a' + 10);
			}
		}
	agent_syscall(SYS_close, fd);
	return total && total <= limit;
}

// The kernel refuses if the whole address space exceeds the limit, whatever is unlocked afterwards.
static long lock_piecemeal(int flags)
{
	struct rlimit limit = { 0 };

	agent_syscall(SYS_getrlimit, RLIMIT_MEMLOCK, &limit);
	if (agent.forbidden[SYS_mlock2] || !visit_mappings(limit.rlim_cur, 0))
		return -ENOMEM;
	long result = flags & MCL_FUTURE ? raw_syscall(SYS_mlockall, flags & ~MCL_CURRENT) : 0;

	visit_mappings(SIZE_MAX, flags);
	return result;
}

INTERPOSED int mlockall(int flags)
{
	this_thread.must_finish = true; // Or the program could hit its limit for our sake.
	// The call would make all of these resident.
	writer_keep_one_ring();
	handshake_shrink_heap_table(RING_SIZE / 2);
	long result = raw_syscall(SYS_mlockall, flags);

	if (result == -ENOMEM)
		result = lock_piecemeal(flags);
	else if (!result)
		offer_all(&(struct ranges){ .unlocks = true });
	this_thread.must_finish = false;
	agent.locks_future |= !result && flags & MCL_FUTURE;
	return (int)with_errno(result);
}
