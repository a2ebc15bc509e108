#include "collector/processes/mappings.h"

#include "collector/processes/binaries.h"
#include "collector/processes/procfs.h"
#include "collector/runtimes/runtimes.h"
#include "common/base/clock.h"

// The first thread's entry in /proc goes blank when it exits ahead of the others.
static int living_tid(const struct process *process)
{
	const struct thread *thread = process_any_thread(process);

	return thread ? thread->tid : process->pid;
}

void mappings_add(struct collector *collector, struct process *process,
		  const struct mapping *mapping)
{
	process->maps_agent |= strstr(mapping->path, AGENT_FILE_NAME) != NULL;
	address_space_map(process->space, mapping->start, mapping->end, mapping->file_offset,
			  binaries_find(collector->binaries, living_tid(process), mapping));
	runtimes_note_mapping(collector, process, mapping);
}

static bool add_missing(struct collector *collector, struct process *process, char *text)
{
	struct mapping mapping;
	uint64_t offset;
	bool has_added = false;

	while (procfs_next_mapping(&text, &mapping)) {
		if (address_space_find(process->space, mapping.start, &offset) &&
		    address_space_find(process->space, mapping.end - 1, &offset))
			continue;
		mappings_add(collector, process, &mapping);
		has_added = true;
	}
	return has_added;
}

static bool add_missing_from(struct collector *collector, struct process *process, struct text maps)
{
	char *text = memcpy(xcalloc(1, maps.size + 1), maps.bytes, maps.size);
	bool has_added = add_missing(collector, process, text);

	free(text);
	return has_added;
}

void mappings_replace(struct collector *collector, struct process *process, struct text maps)
{
	struct address_space *old = process->space; // Keeps its binaries in the cache meanwhile.

	process->space = address_space_create();
	add_missing_from(collector, process, maps);
	address_space_destroy(old);
	process->maps_read_at = 0;
}

bool mappings_look_again(struct collector *collector, struct process *process)
{
	// Once a pass is enough. With perf reporting mappings, the address is most likely junk.
	int64_t fresh_since =
		collector->merge.horizon - (process_is_tracked(collector, process) ? SECOND : 0);
	struct text maps;

	if (process->maps_read_at && process->maps_read_at >= fresh_since)
		return false;
	process->maps_read_at = clock_now();
	char *now = procfs_read_whole(process->pid, living_tid(process), "maps", &maps.size);
	// If a library has been unloaded since the sample, the agent listed the mappings just
	// before.
	char *then = process->agent ? agent_peek_maps(process->agent, &maps.size) : NULL;

	maps.bytes = then;
	bool has_added = then ? add_missing_from(collector, process, maps)
			      : add_missing(collector, process, now);

	free(now);
	free(then);
	return has_added;
}
