#include "collector/runtimes/node/native_code.h"

#include "collector/binary/contents.h"
#include "collector/binary/elf_symbols.h"
#include "collector/binary/section.h"
#include "collector/binary/sorted.h"
#include "common/base/text.h"

#define V8_NAMESPACE "_ZN2v88internal"
#define FULL_COLLECTION V8_NAMESPACE "20MarkCompactCollector14CollectGarbageEv"
#define LIBUV "libuv.so"

// The starts of mangled names in that namespace: a pause, a step of marking, and helpers' jobs.
static const char *const collector_names[] = {
	"4Heap14CollectGarbageE",
	"4Heap23StartIncrementalMarkingE",
	"4Heap24PerformGarbageCollectionE",
	"7Sweeper",
	"9Evacuator",
	"12_GLOBAL__N_119ParallelClearingJob",
	"12_GLOBAL__N_128ParallelWeakHandlesProcessor",
	"15MemoryAllocator8Unmapper18UnmapFreeMemoryJob",
	"16ScavengerJobTask",
	"17ConcurrentMarking3RunE",
	"17ConcurrentMarking8RunM",
	"17PageEvacuationJob",
	"18ArrayBufferSweeper11SweepingJob",
	"18ArrayBufferSweeper13SweepingState11SweepingJob",
	"18IncrementalMarking4StepE",
	"18ScavengerCollector",
	"19PointersUpdatingJob",
};

static bool is_collectors(const char *name)
{
	if (!text_starts_with(name, V8_NAMESPACE))
		return false;
	name += strlen(V8_NAMESPACE);
	for (size_t i = 0; i < ARRAY_SIZE(collector_names); i++)
		if (name[0] == collector_names[i][0] && text_starts_with(name, collector_names[i]))
			return true;
	return false;
}

static struct native_function function_of(const struct elf *elf, const Elf64_Sym *symbol)
{
	uint64_t start;

	return elf_offset_of(elf, symbol->st_value, &start)
		       ? (struct native_function){ start, start + symbol->st_size }
		       : (struct native_function){ 0 };
}

static void read_symbols(struct native_code *code, const struct elf *elf)
{
	struct symbol_reader reader;
	struct native_function runner = { 0 };
	bool counts_turns = false;
	Elf64_Sym symbol;
	size_t size = 0;

	if (!symbol_reader_open(&reader, elf,
				elf_section_of_type(elf, SHT_SYMTAB)
					?: elf_section_of_type(elf, SHT_DYNSYM)))
		return;
	char *names = section_load(elf, reader.names, &size);

	for (size_t i = 0; names && symbol_reader_get(&reader, i, &symbol); i++) {
		if (symbol.st_name >= size || !symbol.st_size || !symbol_is_code(elf, &symbol))
			continue;
		const char *name = names + symbol.st_name;

		if (is_collectors(name) && code->collector.count < COLLECTOR_FUNCTIONS_MAX)
			code->collector.items[code->collector.count++] = function_of(elf, &symbol);
		else if (!strcmp(name, FULL_COLLECTION))
			code->full_collection = function_of(elf, &symbol);
		else if (!strcmp(name, "uv_run"))
			runner = function_of(elf, &symbol);
		else if (!strcmp(name, "uv_metrics_info")) // It came with the count, in libuv 1.45.
			counts_turns = true;
	}
	free(names);
	sorted_sort(&code->collector);
	if (counts_turns)
		code->runner = (struct loop_runner){ code->serial, runner };
}

// The search reads all of a large file's symbols, and a build runs one compiler many times.
static const struct native_code *code_in(const struct binary *binary)
{
	static struct native_code answers[8];
	static size_t oldest;

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		if (answers[i].serial == binary_serial(binary))
			return &answers[i];
	struct native_code *code = &answers[oldest++ % ARRAY_SIZE(answers)];

	*code = (struct native_code){ .serial = binary_serial(binary) };
	if (binary_elf(binary))
		read_symbols(code, binary_elf(binary));
	return code;
}

void native_code_read(struct native_code *code, const struct binary *binary)
{
	*code = *code_in(binary);
}

// JavaScript that a collection calls back is no part of it.
bool native_code_collects(const struct native_code *code, const struct unwound_stack *stack)
{
	for (const struct frame *frame = stack->frames;
	     frame < stack->frames + stack->count && binary_kind(frame->binary) != BINARY_NAMED;
	     frame++) {
		size_t rank = binary_serial(frame->binary) == code->serial
				      ? sorted_rank(&code->collector, frame->offset)
				      : 0;

		if (rank && frame->offset < code->collector.items[rank - 1].end)
			return true;
	}
	return false;
}

bool native_code_collects_all(const struct native_code *code, const struct unwound_stack *stack)
{
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count;
	     frame++)
		if (binary_serial(frame->binary) == code->serial &&
		    frame->offset >= code->full_collection.start &&
		    frame->offset < code->full_collection.end)
			return true;
	return false;
}

bool native_code_runs_loop(struct native_code *code, struct frame frame)
{
	struct loop_runner *runner = &code->runner;
	uint32_t serial = binary_serial(frame.binary);

	if (!runner->serial && serial != code->serial &&
	    text_starts_with(basename(binary_path(frame.binary)), LIBUV))
		*runner = (struct loop_runner){ serial, code_in(frame.binary)->runner.function };
	return serial == runner->serial && frame.offset >= runner->function.start &&
	       frame.offset < runner->function.end;
}
