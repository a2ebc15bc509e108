// V8's heaps, of which each JavaScript thread has one, and their full collections.
//
// Only a full collection moves or frees code, bytecode, functions and scripts. A phase is the pause
// for one, or the time between two. Whatever runs in a phase keeps its address until that ends.
#pragma once

#include "collector/runtimes/node/objects.h"

#define CHUNK_BYTES (256u << 10) // A heap is made of chunks, each aligned to this.

struct v8_heap {
	uint64_t address;
	uint64_t counters_at;
	uint64_t signature; // Of the counters in this phase.
	uint64_t phase;     // Never that of another phase or heap. Zero if none was seen.
	int64_t from, to;   // The phase is known to have lasted over this span.
	int64_t ended_at;   // When it was found to be gone with its thread, or zero.
	bool is_paused;
};

// Finds those of a running process, so that its first samples lie in a known phase.
void heaps_discover(struct v8 *v8);

// The one that holds an object, or NULL. It lasts until heaps_end_pass().
struct v8_heap *heaps_owner(struct v8 *v8, uint64_t object);

// Reads its counters, and returns whether it is still in the same phase. If it is in a new one,
// what has been cached of the memory is dropped.
bool heaps_check(struct v8 *v8, struct v8_heap *heap);

// Checks those that the pass has not, and lets go of those that had ended before it.
void heaps_end_pass(struct v8 *v8, int64_t pass_time);
