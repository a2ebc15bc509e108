// Addresses come from the units' own entries: clang writes no .debug_aranges.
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

bool entry_covers(struct units *units, Dwarf_Die *entry, uint64_t address)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0;
	     spend(units) && (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
		if (start <= address && address < end)
			return true;
	return false;
}

static void add_ranges(struct units *units, address_ranges *ranges, Dwarf_Die *entry,
		       uint64_t owner)
{
	Dwarf_Addr base, start, end;

	// Linkers leave the code that they drop at address 0 or 1.
	for (ptrdiff_t at = 0;
	     spend(units) && (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
		if (start > 1 && start < end && ranges->count < MAX_RANGES)
			vec_push(ranges, (struct address_range){ start, end, owner });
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

void units_index(struct units *units)
{
	struct dwarf_sections *sections = &units->sections;
	uint64_t size = sections->contents[SECTION_INFO].size;
	Dwarf_Off next;
	size_t header_size;

	units->budget = LOOKUP_BUDGET;
	for (uint64_t offset = 0; offset < size; offset = next) {
		struct unit unit = { .offset = offset };

		dwarf_sections_touch(sections, SECTION_INFO, offset, ROOT_ENTRY_SIZE);
		if (units->all.count == MAX_UNITS ||
		    dwarf_next_unit(sections->dwarf, offset, &next, &header_size, NULL, NULL, NULL,
				    NULL, NULL, NULL) ||
		    next <= offset || next > size ||
		    !dwarf_offdie(sections->dwarf, offset + header_size, &unit.root)) {
			units->is_damaged = true;
			break;
		}
		unit.size = next - offset;
		add_ranges(units, &units->ranges, &unit.root, units->all.count);
		vec_push(&units->all, unit);
	}
	sort_ranges(units, &units->ranges);
	units->memory += units->all.count * (sizeof(struct unit) + LIBDW_UNIT_MEMORY);
}

void units_free(struct units *units)
{
	vec_each(unit, &units->all) {
		vec_free(&unit->functions);
		line_table_free(&unit->lines);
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
	size_t depth = entry_child(units, &unit->root, &path[0]);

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

struct unit *units_find(struct units *units, uint64_t address)
{
	const struct address_range *range = find_range(&units->ranges, address);
	struct unit *unit = range ? &units->all.items[range->owner] : NULL;

	units->budget = LOOKUP_BUDGET;
	if (!unit || unit->is_indexed)
		return unit;
	unit->is_indexed = true;
	copy_unit(units, unit);
	index_functions(units, unit);
	if (dwarf_hasattr(&unit->root, DW_AT_stmt_list))
		units->is_damaged |= !line_table_load(
			&unit->lines, &units->sections, entry_number(&unit->root, DW_AT_stmt_list),
			entry_string(units, &unit->root, DW_AT_comp_dir));
	units->memory += unit->lines.rows.capacity * sizeof(struct line_row) +
			 unit->lines.files.capacity * sizeof(struct line_file);
	return unit;
}

bool unit_find_function(struct units *units, const struct unit *unit, uint64_t address,
			Dwarf_Die *function)
{
	const struct address_range *range = find_range(&unit->functions, address);

	return range && dwarf_offdie(units->sections.dwarf, range->owner, function);
}
