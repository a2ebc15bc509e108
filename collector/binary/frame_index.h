// Finds the unwind entry (FDE) that covers an address, in .eh_frame or else .debug_frame. Where
// the linker left a search table, only that is kept in memory. One thread at a time.
#pragma once

#include "collector/binary/cursor.h"
#include "collector/binary/elf.h"

struct frame_entry {
	uint64_t start, end;
	uint64_t code_alignment, return_register;
	int64_t data_alignment;
	bool is_signal_frame;
	struct cursor common_program, program; // They last until the next lookup.
};

struct frame_index;

struct frame_index *frame_index_create(const struct elf *elf); // Borrows `elf`.
void frame_index_destroy(struct frame_index *index);           // Accepts NULL.

// Where no entry covers `address`, returns false with `start` and `end` set to the gap it is in.
bool frame_index_find(struct frame_index *index, uint64_t address, struct frame_entry *entry);

// Whether anything read so far made no sense.
bool frame_index_is_damaged(const struct frame_index *index);
