// Addresses come from the units' own entries. .debug_aranges, which clang does not write, only
// saves reading them all: wherever it has no answer that the entry confirms, they all are read.
#include "collector/symbols/dwarf/units.h"

#include "collector/binary/sorted.h"

#include <dwarf.h>

enum {
	LOOKUP_BUDGET = 8 << 20,
	MAX_UNITS = 1 << 18,
	MAX_RANGES = 2 << 20,
	ROOT_ENTRY_SIZE = 1024,   // With the unit's header.
	LIBDW_UNIT_MEMORY = 1024, // Roughly.
	MAX_OVERLAPS = 8,
};

static bool spend(struct units *units)
{
	units->is_damaged |= --units->budget < 0;
	return units->budget >= 0;
}

// libdw returns 0 for an entry, 1 at the end, and -1 for damage.
static bool is_entry(struct units *units, int status)
{
	units->is_damaged |= status < 0;
	return !status;
}

bool entry_child(struct units *units, Dwarf_Die *parent, Dwarf_Die *child)
{
	return spend(units) && is_entry(units, dwarf_child(parent, child));
}

bool entry_next(struct units *units, Dwarf_Die *entry)
{
	return spend(units) && is_entry(units, dwarf_siblingof(entry, entry));
}

static void copy_unit(struct units *units, struct unit *unit)
{
	if (!unit->is_copied)
		dwarf_sections_touch(&units->sections, SECTION_INFO, unit->offset, unit->size);
	unit->is_copied = true;
}

bool entry_follow(struct units *units, Dwarf_Die *entry, unsigned attribute)
{
	Dwarf_Attribute reference;
	Dwarf_Die target;

	if (!dwarf_attr(entry, attribute, &reference) || !dwarf_formref_die(&reference, &target))
		return false;
	if (dwarf_cu_getdwarf(target.cu) == units->sections.dwarf) {
		size_t rank = sorted_rank(&units->all, dwarf_dieoffset(&target));

		if (rank)
			copy_unit(units, &units->all.items[rank - 1]);
	}
	*entry = target;
	return true;
}

uint64_t entry_number(Dwarf_Die *entry, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(entry, attribute, &value), &number) ? 0 : number;
}

const char *entry_string(struct units *units, Dwarf_Die *entry, unsigned attribute)
{
	Dwarf_Attribute value;

	return dwarf_sections_string(&units->sections,
				     dwarf_formstring(dwarf_attr(entry, attribute, &value)));
}

// A walk through the ranges of an entry's code. It starts as all zeros.
struct range_walk {
	ptrdiff_t at;
	Dwarf_Addr base, start, end;
};

// Where an entry's list lies in a split file's .debug_rnglists, or 0.
static ptrdiff_t split_list_offset(struct units *units, Dwarf_Die *entry)
{
	struct cursor lists =
		dwarf_sections_touch(&units->sections, SECTION_RNGLISTS, 0, UINT64_MAX);
	uint64_t number = entry_number(entry, DW_AT_ranges);
	Dwarf_Attribute ranges;
	size_t size;

	if (!cursor_left(&lists) || !dwarf_attr(entry, DW_AT_ranges, &ranges))
		return 0;
	if (ranges.form != DW_FORM_rnglistx)
		return (ptrdiff_t)(number & INT64_MAX);
	dwarf_read_length(&lists, &size);
	cursor_skip(&lists, 8 + number * size);
	return (ptrdiff_t)(((size == 8 ? 20 : 12) + cursor_unsigned(&lists, size)) & INT64_MAX);
}

// libdw does not know a split unit's skeleton, and takes its base address for 0. It accepts another
// only in the middle of a list. Before DWARF 5, every range counts from the base.
static bool next_range(struct units *units, Dwarf_Die *entry, struct range_walk *walk)
{
	if (!walk->at && units->base_address && (walk->at = split_list_offset(units, entry)))
		walk->base = units->base_address;
	if (!spend(units))
		return false;
	walk->at = dwarf_ranges(entry, walk->at, &walk->base, &walk->start, &walk->end);
	if (units->base_address && !walk->base && dwarf_hasattr(entry, DW_AT_ranges)) {
		walk->start += units->base_address;
		walk->end += units->base_address;
	}
	return walk->at > 0;
}

bool entry_covers(struct units *units, Dwarf_Die *entry, uint64_t address)
{
	for (struct range_walk walk = { 0 }; next_range(units, entry, &walk);)
		if (walk.start <= address && address < walk.end)
			return true;
	return false;
}

static void add_range(address_ranges *ranges, uint64_t start, uint64_t end, uint64_t owner)
{
	// Linkers leave the code that they drop at address 0 or 1.
	if (start > 1 && start < end && ranges->count < MAX_RANGES)
		vec_push(ranges, (struct address_range){ start, end, owner });
}

static void add_ranges(struct units *units, address_ranges *ranges, Dwarf_Die *entry,
		       uint64_t owner)
{
	for (struct range_walk walk = { 0 }; next_range(units, entry, &walk);)
		add_range(ranges, walk.start, walk.end, owner);
}

static const struct address_range *find_range(const address_ranges *ranges, uint64_t address)
{
	size_t rank = sorted_rank(ranges, address);

	for (size_t back = 1; back <= rank && back <= MAX_OVERLAPS; back++)
		if (address < ranges->items[rank - back].end)
			return &ranges->items[rank - back];
	return NULL;
}

// Where several claim the same code, as units do for a template, the first is the one kept.
static int compare_ranges(const void *a, const void *b)
{
	const struct address_range *left = a, *right = b;

	return left->start != right->start ? sorted_compare(a, b)
					   : sorted_compare(&right->owner, &left->owner);
}

static void sort_ranges(struct units *units, address_ranges *ranges)
{
	if (ranges->count)
		qsort(ranges->items, ranges->count, sizeof(*ranges->items), compare_ranges);
	units->memory += ranges->capacity * sizeof(*ranges->items);
}

static bool read_root(struct units *units, struct unit *unit)
{
	if (!unit->root.addr &&
	    !dwarf_offdie(units->sections.dwarf, unit->offset + unit->header_size, &unit->root)) {
		unit->root = (Dwarf_Die){ 0 };
		units->is_damaged = true;
	}
	return unit->root.addr;
}

static void find_units(struct units *units)
{
	struct dwarf_sections *sections = &units->sections;
	uint64_t size = sections->sources[SECTION_INFO].contents.size;
	Dwarf_Off next;
	size_t header_size;

	for (uint64_t offset = 0; offset < size; offset = next) {
		dwarf_sections_touch(sections, SECTION_INFO, offset, ROOT_ENTRY_SIZE);
		if (units->all.count == MAX_UNITS ||
		    dwarf_next_unit(sections->dwarf, offset, &next, &header_size, NULL, NULL, NULL,
				    NULL, NULL, NULL) ||
		    next <= offset || next > size) {
			units->is_damaged = true;
			break;
		}
		vec_push(&units->all, (struct unit){ .offset = offset,
						     .size = next - offset,
						     .header_size = (uint8_t)header_size });
	}
	units->memory += units->all.count * (sizeof(struct unit) + LIBDW_UNIT_MEMORY);
}

// One unit's part of .debug_aranges, after its length.
static void add_listed_ranges(struct units *units, struct cursor list, size_t offset_size)
{
	uint64_t version = cursor_unsigned(&list, 2), offset = cursor_unsigned(&list, offset_size);
	uint64_t size = cursor_unsigned(&list, 1), segment_size = cursor_unsigned(&list, 1);
	size_t rank = sorted_rank(&units->all, offset), header_size = offset_size == 8 ? 24 : 12;

	if (version != 2 || (size != 4 && size != 8) || segment_size || !rank ||
	    units->all.items[rank - 1].offset != offset)
		return;
	units->has_listed = units->all.items[rank - 1].is_listed = true;
	cursor_skip(&list, -header_size % (2 * size));
	while (cursor_left(&list)) {
		uint64_t start = cursor_unsigned(&list, size);

		add_range(&units->ranges, start, start + cursor_unsigned(&list, size), rank - 1);
	}
}

static void read_lists(struct units *units, const struct elf *elf)
{
	size_t size, offset_size;
	void *section = section_load(elf, elf_section_named(elf, ".debug_aranges"), &size);

	if (!section)
		return;
	for (struct cursor lists = cursor_over(section, size); cursor_left(&lists);) {
		struct cursor list = cursor_part(&lists, dwarf_read_length(&lists, &offset_size));

		add_listed_ranges(units, list, offset_size);
	}
	free(section);
}

static void add_unlisted(struct units *units)
{
	units->budget = LOOKUP_BUDGET;
	vec_each(unit, &units->all)
		if (!unit->is_listed && read_root(units, unit))
			add_ranges(units, &units->ranges, &unit->root, unit - units->all.items);
	sort_ranges(units, &units->ranges);
}

void units_index(struct units *units, const struct elf *elf)
{
	find_units(units);
	if (elf)
		read_lists(units, elf);
	add_unlisted(units);
}

void units_read_all_roots(struct units *units)
{
	if (!units->has_listed)
		return;
	units->has_listed = false;
	units->ranges.count = 0;
	vec_each(unit, &units->all)
		unit->is_listed = false;
	add_unlisted(units);
}

void units_free(struct units *units)
{
	vec_each(unit, &units->all) {
		vec_free(&unit->functions);
		line_table_free(&unit->lines);
		table_free(&unit->copies);
		if (unit->split)
			units_free(unit->split);
		free(unit->split);
	}
	vec_free(&units->all);
	vec_free(&units->ranges);
	dwarf_sections_close(&units->sections);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type;
}

static void index_functions(struct units *units, struct unit *unit)
{
	Dwarf_Die path[DWARF_MAX_DEPTH];
	size_t depth = entry_child(units, unit->split_root ?: &unit->root, &path[0]);

	while (depth) {
		Dwarf_Die *entry = &path[depth - 1];
		int tag = dwarf_tag(entry);

		if (tag == DW_TAG_subprogram)
			add_ranges(units, &unit->functions, entry, dwarf_dieoffset(entry));
		if (depth < DWARF_MAX_DEPTH && may_hold_functions(tag) &&
		    entry_child(units, entry, &path[depth])) {
			depth++;
			continue;
		}
		while (depth && !entry_next(units, &path[depth - 1]))
			depth--;
	}
	sort_ranges(units, &unit->functions);
}

static struct unit *unit_at(struct units *units, uint64_t address)
{
	const struct address_range *range = find_range(&units->ranges, address);

	return range ? &units->all.items[range->owner] : NULL;
}

// A unit may have thousands of ranges, so only its first lookup is checked against them.
static bool is_confirmed(struct units *units, struct unit *unit, uint64_t address)
{
	return unit && (!unit->is_listed || unit->is_indexed ||
			(read_root(units, unit) && entry_covers(units, &unit->root, address)));
}

struct unit *units_find(struct units *units, uint64_t address)
{
	struct unit *unit = unit_at(units, address);

	units->budget = LOOKUP_BUDGET;
	if (units->has_listed && !is_confirmed(units, unit, address)) {
		units_read_all_roots(units);
		unit = unit_at(units, address);
		units->budget = LOOKUP_BUDGET;
	}
	if (unit && unit->split)
		unit->split->budget = LOOKUP_BUDGET;
	return unit;
}

void unit_index(struct units *units, struct unit *unit)
{
	unit->is_indexed = true;
	copy_unit(units, unit);
	if (unit->split)
		dwarf_sections_touch(&unit->split->sections, SECTION_INFO, 0, UINT64_MAX);
	index_functions(unit_entries(units, unit), unit);
	if (dwarf_hasattr(&unit->root, DW_AT_stmt_list))
		units->is_damaged |= !line_table_load(
			&unit->lines, &units->sections, entry_number(&unit->root, DW_AT_stmt_list),
			entry_string(units, &unit->root, DW_AT_comp_dir),
			units->keeps_discriminators ? LINES_DISCRIMINATORS : LINES_ROWS);
	units->memory += unit->lines.rows.capacity * sizeof(struct line_row) +
			 unit->lines.files.capacity * sizeof(struct line_file);
}

bool unit_find_function(struct units *units, const struct unit *unit, uint64_t address,
			Dwarf_Die *function)
{
	const struct address_range *range = find_range(&unit->functions, address);

	return range &&
	       dwarf_offdie(unit_entries(units, unit)->sections.dwarf, range->owner, function);
}

static uint64_t origin_key(Dwarf_Die *entry)
{
	Dwarf_Attribute reference;
	Dwarf_Die origin;

	return dwarf_formref_die(dwarf_attr(entry, DW_AT_abstract_origin, &reference), &origin)
		       ? (uintptr_t)origin.addr
		       : 0;
}

uint64_t unit_find_copy(struct units *units, struct unit *unit, Dwarf_Die *call)
{
	Dwarf *dwarf = unit_entries(units, unit)->sections.dwarf;
	uint64_t key = origin_key(call);
	Dwarf_Die function;

	if (!unit->copies.count) {
		vec_each(range, &unit->functions)
			if (dwarf_offdie(dwarf, range->owner, &function))
				table_put(&unit->copies, origin_key(&function), range->start);
		units->memory += unit->copies.capacity * sizeof(struct table_slot);
	}
	return key ? table_get(&unit->copies, key) : 0;
}
