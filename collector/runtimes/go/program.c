#include "collector/runtimes/go/program.h"

#include "collector/unwind/rules.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
	WORD = sizeof(uint64_t),
	NAME_SIZE = 48,
	INFO_SEARCHED = 64 << 10, // Of a segment, as in Go's debug/buildinfo.
	INFO_HEADER = 32,
	INFO_VERSION = 16, // Enough of it.
};

enum function {
	FIRST_OF_COLLECTOR,
	ADD_GOROUTINE = GO_COLLECTOR_FUNCTIONS,
	MAKE_GOROUTINE,
	ADD_THREAD,
	NAME_REASON,
	PRINT_GOROUTINE,
	FLUSH_BUCKETS,
	END_CYCLE,
	SAMPLE_OBJECT,
	DRAW_SAMPLE,
	READ_SETTINGS,
	SET_LABELS,
	READ_BUCKETS,
	READ_BUCKETS_INSIDE,
	END_GOROUTINE,
	FUNCTION_COUNT,
};

static const char *const names[FUNCTION_COUNT] = {
	"runtime.gcBgMarkWorker",
	"runtime.gcDrain",
	"runtime.gcAssistAlloc",
	"runtime.gcStart",
	"runtime.bgsweep",
	"runtime.sweepone",
	[ADD_GOROUTINE] = "runtime.allgadd",
	[MAKE_GOROUTINE] = "runtime.malg",
	[ADD_THREAD] = "runtime.mcommoninit",
	[NAME_REASON] = "runtime.waitReason.String",
	[PRINT_GOROUTINE] = "runtime.goroutineheader",
	[FLUSH_BUCKETS] = "runtime.mProf_FlushLocked",
	[END_CYCLE] = "runtime.mProf_Flush",
	[SAMPLE_OBJECT] = "runtime.profilealloc",
	[DRAW_SAMPLE] = "runtime.nextSample",
	[READ_SETTINGS] = "runtime.parsedebugvars",
	[SET_LABELS] = "runtime/pprof.runtime_setProfLabel",
	[READ_BUCKETS] = "runtime.MemProfile",
	[READ_BUCKETS_INSIDE] = "runtime.memProfileInternal",
	[END_GOROUTINE] = "runtime.goexit",
};

// The build's record has a header, and then the version's length and text.
static unsigned minor_in(const struct elf *elf, uint64_t address)
{
	static const char magic[] = "\xff Go buildinf:", prefix[] = "go1.";
	char *bytes = xcalloc(1, INFO_SEARCHED + INFO_HEADER + INFO_VERSION);
	const char *found = memmem(bytes, elf_read_at(elf, address, bytes, INFO_SEARCHED), magic,
				   strlen(magic));
	unsigned minor = found && !strncmp(found + INFO_HEADER + 1, prefix, strlen(prefix))
				 ? strtoul(found + INFO_HEADER + 1 + strlen(prefix), NULL, 10)
				 : 0;

	free(bytes);
	return minor;
}

static unsigned find_minor(const struct elf *elf)
{
	const Elf64_Shdr *section = elf_section_named(elf, ".go.buildinfo");
	unsigned minor = 0;

	if (section)
		return minor_in(elf, section->sh_addr);
	vec_each(segment, &elf->segments)
		if (!minor && segment->p_type == PT_LOAD && segment->p_flags & PF_W)
			minor = minor_in(elf, segment->p_vaddr);
	return minor;
}

// The runtime comes early in the table, and its assembly comes after its Go.
static void find_functions(const struct go_table *table, struct go_function *functions)
{
	struct go_function function;
	char name[NAME_SIZE];

	for (uint64_t i = 0; !functions[END_GOROUTINE].start && go_table_get(table, i, &function);
	     i++) {
		go_read_name(table, function.name, name, sizeof(name));
		for (size_t wanted = 0; wanted < FUNCTION_COUNT; wanted++)
			if (!functions[wanted].start && !strcmp(name, names[wanted]))
				functions[wanted] = function;
	}
}

// The one slice of which the function uses the pointer, the length and the capacity.
static uint64_t find_slice(const struct elf *elf, const struct go_function *function)
{
	struct go_references used = { 0 };
	uint64_t slice = 0;
	size_t count = 0;

	go_add_references(elf, function, true, &used);
	for (size_t i = 0; i < used.count; i++) {
		if (go_refers_to(&used, used.addresses[i] + WORD) &&
		    go_refers_to(&used, used.addresses[i] + WORD + WORD)) {
			slice = used.addresses[i];
			count++;
		}
	}
	return count == 1 ? slice : 0;
}

// A build without inlining first passes two locks to checks that do nothing.
static uint64_t find_buckets(const struct elf *elf, const struct go_function *function)
{
	struct go_references used = { 0 };

	go_add_references(elf, function, false, &used);
	return used.count == 1 || used.count == 3 ? used.addresses[used.count - 1] : 0;
}

// The function ends by unlocking it.
static uint64_t find_buckets_lock(const struct elf *elf, const struct go_function *function)
{
	struct go_references used = { 0 };

	go_add_references(elf, function, false, &used);
	return used.last;
}

// The file has its default. Where that is only set at the start, GODEBUG's parser sets it too.
static uint64_t find_sample_rate(const struct elf *elf, const struct go_function *functions)
{
	struct go_references used = { 0 }, set = { 0 };
	uint64_t rate = 0;
	size_t count = 0;

	go_add_references(elf, &functions[SAMPLE_OBJECT], true, &used);
	go_add_references(elf, &functions[DRAW_SAMPLE], true, &used);
	go_add_references(elf, &functions[READ_SETTINGS], true, &set);
	for (size_t i = 0; i < used.count; i++) {
		uint64_t value = 0;

		elf_read_at(elf, used.addresses[i], &value, sizeof(value));
		if (value == GO_DEFAULT_SAMPLE_RATE || go_refers_to(&set, used.addresses[i])) {
			rate = used.addresses[i];
			count++;
		}
	}
	return count == 1 ? rate : 0;
}

static void survey(struct go_program *program)
{
	struct go_function functions[FUNCTION_COUNT] = { 0 };
	const struct elf *elf = program->table.elf;

	program->minor = find_minor(elf);
	if (program->minor < GO_OLDEST || program->minor > GO_NEWEST || elf->is_32_bit)
		return;
	find_functions(&program->table, functions);
	program->goroutines = find_slice(elf, &functions[ADD_GOROUTINE]);
	program->buckets = find_buckets(elf, &functions[FLUSH_BUCKETS]);
	program->buckets_lock = find_buckets_lock(elf, &functions[END_CYCLE]);
	program->sample_rate = find_sample_rate(elf, functions);
	program->sampling_code = functions[SAMPLE_OBJECT].start;
	go_add_references(elf, &functions[MAKE_GOROUTINE], false, &program->goroutine_types);
	go_add_references(elf, &functions[ADD_THREAD], true, &program->thread_lists);
	go_add_references(elf, &functions[NAME_REASON], false, &program->reason_tables);
	go_add_references(elf, &functions[PRINT_GOROUTINE], false, &program->reason_tables);
	program->sets_labels = functions[SET_LABELS].start;
	program->reads_own_heap_profile =
		functions[READ_BUCKETS].start || functions[READ_BUCKETS_INSIDE].start;
	for (size_t i = 0; i < GO_COLLECTOR_FUNCTIONS; i++) {
		const struct go_function *function = &functions[FIRST_OF_COLLECTOR + i];

		if (function->start &&
		    elf_offset_of(elf, function->start, &program->collector[i].offset))
			program->collector[i].size = function->end - function->start;
	}
	program->is_known = program->goroutines && program->buckets && program->buckets_lock &&
			    program->sample_rate;
}

struct go_program go_program_in(struct binary *binary)
{
	// A build starts the same few programs again and again.
	static struct go_program recent[8];
	struct go_program *program = &recent[binary_serial(binary) % ARRAY_SIZE(recent)];

	if (program->serial != binary_serial(binary)) {
		*program = (struct go_program){ .serial = binary_serial(binary),
						.table = rules_of(binary)->go };
		survey(program);
	}
	return *program;
}
