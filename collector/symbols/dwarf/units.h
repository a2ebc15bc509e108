// The compilation units of one file, by address. A unit is read when it is first needed.
#pragma once

#include "collector/symbols/dwarf/lines.h"
#include "common/base/table.h"

// How deep entries may nest, and so how many calls may be inlined into one another.
#define DWARF_MAX_DEPTH 128
#define DWARF_MAX_REFERENCES 8 // From a call to its function, and on to its declaration.

struct address_range {
	uint64_t start, end;
	uint64_t owner; // A unit's index, or the offset of a function's entry.
};

typedef VEC(struct address_range) address_ranges;

struct unit {
	uint64_t offset, size; // In .debug_info.
	Dwarf_Die root;        // Zeros until it is read.
	uint8_t header_size;
	bool is_listed; // In .debug_aranges, so its own entry has not been asked for its ranges.
	bool is_copied, is_indexed;
	address_ranges functions;
	struct line_table lines;
	struct table copies; // By a function's abstract entry: the address of its code.
	struct units *split; // For a skeleton: those of the file that has its entries, or NULL.
	Dwarf_Die *split_root;
};

struct units {
	struct dwarf_sections sections;
	VEC(struct unit) all;
	address_ranges ranges;
	bool has_listed;
	size_t memory;  // Beyond the sections'.
	int64_t budget; // Entries and ranges that this lookup may still read.
	bool is_damaged, keeps_discriminators;
	uint64_t base_address; // In a split file: what its ranges count from, by its skeleton.
};

// `units->sections` must be open. The units that `elf`, which may be NULL, lists by address are not
// read yet.
void units_index(struct units *units, const struct elf *elf);
void units_read_all_roots(struct units *units);
void units_free(struct units *units);

// Starts a lookup. Returns NULL where no unit has code.
struct unit *units_find(struct units *units, uint64_t address);

// Reads a unit's functions and lines. If it is a skeleton, `unit->split` must be set first.
void unit_index(struct units *units, struct unit *unit);

// What to read a unit's entries with.
static inline struct units *unit_entries(struct units *units, const struct unit *unit)
{
	return unit->split ?: units;
}

bool unit_find_function(struct units *units, const struct unit *unit, uint64_t address,
			Dwarf_Die *function);

// Where the function of an inlined call also has code of its own, or 0.
uint64_t unit_find_copy(struct units *units, struct unit *unit, Dwarf_Die *call);

// For reading entries within the budget. A reference may lead to a unit that must first be copied.
bool entry_child(struct units *units, Dwarf_Die *parent, Dwarf_Die *child);
bool entry_next(struct units *units, Dwarf_Die *entry);
bool entry_follow(struct units *units, Dwarf_Die *entry, unsigned attribute);
bool entry_covers(struct units *units, Dwarf_Die *entry, uint64_t address);
uint64_t entry_number(Dwarf_Die *entry, unsigned attribute);                         // Or 0.
const char *entry_string(struct units *units, Dwarf_Die *entry, unsigned attribute); // Or NULL.
