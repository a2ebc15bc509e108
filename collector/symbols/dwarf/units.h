// The compilation units of one file, by address. A unit is read when it is first needed.
#pragma once

#include "collector/symbols/dwarf/lines.h"

// How deep entries may nest, and so how many calls may be inlined into one another.
#define DWARF_MAX_DEPTH 128

struct address_range {
	uint64_t start, end;
	uint64_t owner; // A unit's index, or the offset of a function's entry.
};

typedef VEC(struct address_range) address_ranges;

struct unit {
	uint64_t offset, size; // In .debug_info.
	Dwarf_Die root;
	bool is_copied, is_indexed;
	address_ranges functions;
	struct line_table lines;
};

struct units {
	struct dwarf_sections sections;
	VEC(struct unit) all;
	address_ranges ranges;
	size_t memory;  // Beyond the sections'.
	int64_t budget; // Entries and ranges that this lookup may still read.
	bool is_damaged;
};

// `units->sections` must be open.
void units_index(struct units *units);
void units_free(struct units *units);

// Starts a lookup. Returns NULL where no unit has code.
struct unit *units_find(struct units *units, uint64_t address);
bool unit_find_function(struct units *units, const struct unit *unit, uint64_t address,
			Dwarf_Die *function);

// For reading entries within the budget. A reference may lead to a unit that must first be copied.
bool entry_child(struct units *units, Dwarf_Die *parent, Dwarf_Die *child);
bool entry_next(struct units *units, Dwarf_Die *entry);
bool entry_follow(struct units *units, Dwarf_Die *entry, unsigned attribute);
bool entry_covers(struct units *units, Dwarf_Die *entry, uint64_t address);
uint64_t entry_number(Dwarf_Die *entry, unsigned attribute);                         // Or 0.
const char *entry_string(struct units *units, Dwarf_Die *entry, unsigned attribute); // Or NULL.
