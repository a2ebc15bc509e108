#include "collector/sampling/code_search.h"

#include "collector/binary/contents.h"
#include "collector/os/procfs.h"
#include "collector/tasks/binaries.h"
#include "common/wire/own_calls.h"

#include <sys/param.h>

#define PIECE_SIZE (64u << 10)
#define STEP_SIZE (4u << 20)

enum search_verdict {
	VERDICT_AWAITED = 1,
	VERDICT_NONE_FOUND,
	VERDICT_PREFERS_KERNEL,
	VERDICT_FOUND,
};

struct job {
	struct binary *binary;
	size_t segment;
	uint64_t offset;
	struct own_calls calls;
};

struct code_search {
	struct table verdicts; // By the binary's serial.
	VEC(struct job) jobs;
	uint8_t piece[PIECE_SIZE + OWN_CALLS_OVERLAP];
};

// The serials of a process's binaries that have no verdict yet, or a bad one.
struct unsearched {
	size_t count;
	uint32_t serials[];
};

static void add_unsearched(struct process *process, uint32_t serial)
{
	size_t count = process->unsearched ? process->unsearched->count : 0;

	process->unsearched = xreallocarray(
		process->unsearched, 1, sizeof(struct unsearched) + (count + 1) * sizeof(serial));
	process->unsearched->serials[count] = serial;
	process->unsearched->count = count + 1;
}

void code_search_start_image(struct process *process, const struct process *parent)
{
	free(process->unsearched);
	process->unsearched = NULL;
	for (size_t i = 0; parent && parent->unsearched && i < parent->unsearched->count; i++)
		add_unsearched(process, parent->unsearched->serials[i]);
}

bool code_search_is_pending(const struct process *process)
{
	return process->unsearched && process->unsearched->count;
}

struct code_search *code_search_create(void)
{
	return xcalloc(1, sizeof(struct code_search));
}

void code_search_destroy(struct code_search *search)
{
	if (!search)
		return;
	vec_each(job, &search->jobs)
		binary_unref(job->binary);
	vec_free(&search->jobs);
	table_free(&search->verdicts);
	free(search);
}

static enum search_verdict request_verdict(struct code_search *search, struct binary *binary)
{
	if (!binary_elf(binary) || *binary_path(binary) != '/' ||
	    own_calls_are_expected(binary_path(binary)))
		return VERDICT_NONE_FOUND;
	uint32_t serial = binary_serial(binary);

	if (!table_get(&search->verdicts, serial)) {
		table_put(&search->verdicts, serial, VERDICT_AWAITED);
		vec_push(&search->jobs, (struct job){ .binary = binary_ref(binary) });
	}
	return table_get(&search->verdicts, serial);
}

void code_search_add(struct code_search *search, struct process *process, struct binary *binary)
{
	if (request_verdict(search, binary) != VERDICT_NONE_FOUND)
		add_unsearched(process, binary_serial(binary));
}

// False once the binary has been searched.
static bool search_piece(struct code_search *search, struct job *job)
{
	const struct elf *elf = binary_elf(job->binary);

	for (; job->segment < elf->segments.count; job->segment++, job->offset = 0) {
		const Elf64_Phdr *segment = &elf->segments.items[job->segment];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		size_t size = elf_read_at(elf, segment->p_vaddr + job->offset, search->piece,
					  sizeof(search->piece));
		bool had_wrapper = job->calls.has_wrapper;

		if (!size || job->offset >= segment->p_filesz)
			continue;
		own_calls_search(&job->calls, search->piece, size);
		job->offset += PIECE_SIZE;
		if (job->calls.has_wrapper && !had_wrapper)
			job->segment = job->offset = 0;
		return !job->calls.is_found;
	}
	return false;
}

bool code_search_step(struct code_search *search)
{
	for (size_t done = 0; done < STEP_SIZE && search->jobs.count; done += PIECE_SIZE) {
		struct job *job = &search->jobs.items[search->jobs.count - 1];

		if (search_piece(search, job))
			continue;
		table_put(&search->verdicts, binary_serial(job->binary),
			  job->calls.is_found         ? VERDICT_FOUND
			  : job->calls.prefers_kernel ? VERDICT_PREFERS_KERNEL
						      : VERDICT_NONE_FOUND);
		binary_unref(job->binary);
		search->jobs.count--;
	}
	return search->jobs.count;
}

bool code_search_has_found(const struct code_search *search, struct process *process)
{
	struct unsearched *list = process->unsearched;

	for (size_t i = list->count; i-- > 0;) {
		uint64_t verdict = table_get(&search->verdicts, list->serials[i]);

		if (verdict == VERDICT_FOUND)
			return true;
		if (verdict == VERDICT_PREFERS_KERNEL)
			process->agent->shared->prefers_kernel = true;
		if (verdict != VERDICT_AWAITED)
			list->serials[i] = list->serials[--list->count];
	}
	return false;
}

// Only the kernel's own pages have a name in brackets, such as [vdso], and no colon.
static bool is_generated(const struct mapping *mapping, struct binary *binary)
{
	return !binary_elf(binary) && (*mapping->path != '[' || strchr(mapping->path, ':'));
}

unsigned code_search_whole(struct code_search *search, struct binaries *binaries, int pid)
{
	int tid = procfs_living_thread(pid);
	size_t size;
	char *maps = procfs_read_whole(pid, tid, "maps", &size), *cursor = maps;
	unsigned found = 0;

	for (struct mapping mapping; maps && procfs_next_mapping(&cursor, &mapping);) {
		struct binary *binary = binaries_find(binaries, tid, NULL, &mapping);
		enum search_verdict verdict;

		while ((verdict = request_verdict(search, binary)) == VERDICT_AWAITED)
			code_search_step(search);
		found |= (verdict == VERDICT_FOUND ? CODE_HAS_OWN_CALLS : 0) |
			 (verdict == VERDICT_PREFERS_KERNEL ? CODE_PREFERS_KERNEL : 0) |
			 (is_generated(&mapping, binary) ? CODE_IS_GENERATED : 0);
	}
	free(maps);
	return found;
}
