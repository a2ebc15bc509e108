// What a program's file says about its Go runtime. A stripped one has no symbols, so a variable is
// found through the code of a function that uses it, which Go's own table still names.
#pragma once

#include "collector/binary/go_table.h"

#define GO_OLDEST 19
#define GO_NEWEST 26
#define GO_DEFAULT_SAMPLE_RATE (512 << 10)
#define GO_COLLECTOR_FUNCTIONS 6

// The addresses that some code refers to, each once.
struct go_references {
	size_t count;
	uint64_t addresses[32];
	uint64_t last; // In the code's order, also if it came before.
};

// Addresses are the linker's, and zero where they could not be told.
struct go_program {
	uint32_t serial;
	unsigned minor; // Zero if the file does not say.
	bool is_known;  // The rest is set only then.
	struct go_table table;
	uint64_t goroutines, buckets, sample_rate; // allgs, mbuckets and MemProfileRate.
	uint64_t buckets_lock;                     // profMemActiveLock.
	// Only memory tells which is the type g, which is allm, and which is waitReasonStrings.
	struct go_references goroutine_types, thread_lists, reason_tables;
	uint64_t sampling_code; // The function that reads `sample_rate`.
	bool sets_labels, reads_own_heap_profile;
	struct {
		uint64_t offset, size; // In the file.
	} collector[GO_COLLECTOR_FUNCTIONS];
};

// The binary must have Go's table, and outlive the result.
struct go_program go_program_in(struct binary *binary);

// Adds the words that the function loads or stores, and unless `only_words` the addresses that it
// takes.
__attribute__((nonnull)) void go_add_references(const struct elf *elf,
						const struct go_function *function, bool only_words,
						struct go_references *references);

static inline bool go_refers_to(const struct go_references *references, uint64_t address)
{
	for (size_t i = 0; i < references->count; i++)
		if (references->addresses[i] == address)
			return true;
	return false;
}
