// Remembers the sampled objects until they are freed. common/wire/heap.h describes the table.
#pragma once

#include "agent/heap/services.h"

#define FILTER_SIZE (1u << 16)

// Hooks that came late may be passed by a copy of free's address that was not found, as in a
// register. While samples are wanted, the hooks look whether a sampled block's address comes back.
extern __attribute__((visibility("hidden"))) atomic_bool live_watches_reuse;

// May be NULL. Whether the program is freeing everything, to exit.
extern bool (*live_is_teardown)(void);

// Counts the sampled objects by a few bits of their addresses.
extern _Atomic uint8_t live_filter[FILTER_SIZE];

static inline _Atomic uint8_t *live_filter_entry(uintptr_t address)
{
	return &live_filter[(address >> 4) % FILTER_SIZE];
}

// The whole cost of most frees. Whoever frees an object has already synchronised with its maker.
static inline bool live_may_hold(uintptr_t address)
{
	return __builtin_expect(
		atomic_load_explicit(live_filter_entry(address), memory_order_relaxed), false);
}

void live_forget_all(void);

// Fills in the token and the slot. `flags` are the token's.
void live_add(struct shared_header *shared, uintptr_t address, uint64_t flags,
	      struct allocation_record *record);
void live_undo(struct shared_header *shared, const struct allocation_record *record);

// Before the memory is given back. `pooled` is zero or TOKEN_POOLED.
void live_end(uintptr_t address, uint64_t pooled);

// For a call that may fail to give the memory back. The first tells of a sampled block, and the
// second ends it, also when another thread has its address by then.
struct live_block {
	uint64_t token, head[BLOCK_HEAD_WORDS];
};

struct live_block live_find(uintptr_t address);
void live_end_found(const struct live_block *block);

// For a block that is surely readable, and whose type more than its first word may tell.
void live_end_object(uintptr_t address);

// The allocator has handed this address out again, so whatever had it has gone.
void live_replace(uintptr_t address);

void live_unmap(struct unmap_record *record);
