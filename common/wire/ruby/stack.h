// A Ruby thread's stack: copied in a few reads, and then named frame by frame through a cache.
// What reader.h promises holds here too.
#pragma once

#include "common/wire/ruby/reader.h"

#include <stdatomic.h>

#define RUBY_CACHE_SIZE (1u << 15)
#define RUBY_NESTING_MAX 64 // Of blocks.

// The start of Ruby's execution context, of which each thread and each fiber has one.
struct ruby_context {
	uint64_t stack, stack_words, frame, unused[3], thread;
};

struct ruby_frame {
	uint64_t code;        // The bytecode's object; for a method in C, its entry in the class.
	uint64_t pc;          // For a method in C, its caller's.
	uint64_t environment; // Zero for a method in C.
	uint64_t method;      // As its outermost environment has it; zero if that is off the stack.
};

// The last three words of an environment. Frames point to the last.
struct ruby_environment {
	uint64_t method, outer, flags;
};

struct ruby_stack {
	uint64_t thread, start; // Where Ruby keeps the thread and the stack.
	size_t count;
	bool is_cut;
	struct ruby_frame frames[RUBY_DEPTH_MAX]; // Leaf first.

	uint64_t window_start, window_end; // Working space from here on.
	uint64_t window[1024], control[2048];
	struct ruby_recent_reads recent;
};

// Says which frames have been named. Any number of threads and handlers may use one at once.
struct ruby_cache {
	uint64_t salt; // Changing it empties the cache.
	struct ruby_cache_entry {
		_Atomic uint64_t id, seal; // The key mixed with the id: a torn entry matches none.
		_Atomic uint32_t named_at, checked_at; // Eras.
	} entries[RUBY_CACHE_SIZE];
};

struct ruby_namer {
	const struct ruby_reader *reader;
	struct ruby_cache *cache;
	uint32_t era;           // Counts garbage collections, or whatever is as frequent.
	struct ruby_name *name; // Where a new name is put before `announce` is called,
	bool (*announce)(const struct ruby_namer *namer); // which says whether it was taken.
	void *data;
};

// Whether `context` is the one that a living Ruby thread runs in.
bool ruby_is_context(const struct ruby_reader *reader, uint64_t context);

// Leaves no frames for a thread that runs no Ruby code.
void ruby_copy_stack(const struct ruby_reader *reader, uint64_t context, struct ruby_stack *stack);

// Fills in the record's count, `is_cut` and ids. False if a name was not taken.
bool ruby_name_stack(const struct ruby_namer *namer, struct ruby_stack *stack,
		     struct ruby_stack_record *record);

// frame.c
bool ruby_describe(const struct ruby_reader *reader, const struct ruby_frame *frame,
		   struct ruby_name *name);
// The method's entry that an environment's `method` leads to, or zero.
uint64_t ruby_method_entry(const struct ruby_reader *reader, uint64_t address);

// Zero for the outermost.
static inline uint64_t ruby_outer_environment(const struct ruby_environment *environment)
{
	return environment->flags & 2 ? 0 : environment->outer & ~UINT64_C(3);
}

static inline uint64_t ruby_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
	return hash ^ hash >> 29;
}
