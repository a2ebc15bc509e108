#include "collector/symbols/dwarf/debug_info.h"

#include "collector/symbols/dwarf/scopes.h"
#include "collector/symbols/dwarf/split.h"
#include "common/names/demangle.h"

#include <dwarf.h>

enum {
	// libdw's header may be older than these.
	LANGUAGE_CPLUSPLUS_17 = 0x2a,
	LANGUAGE_CPLUSPLUS_20 = 0x2b,
	ATTRIBUTE_DISCRIMINATOR = 0x2136,
};

struct debug_info {
	struct units units;
	struct debug_file shared_file;
	struct dwarf_sections shared;
	struct split_files *split_files;
	struct table scoped_names; // By the address of an entry.
	struct table file_lists;   // Of units that entries refer to, by libdw's unit.
	size_t memory;             // Of the two tables and of split units.
	const char *problem;
};

struct debug_info *debug_info_create(const struct debug_file *file, const char *binary_path,
				     bool with_discriminators)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));

	info->problem = dwarf_sections_open(&info->units.sections, file->elf, false);
	if (info->problem)
		return info;
	info->shared_file = debug_file_find_shared(file);
	if (info->shared_file.elf)
		info->problem = dwarf_sections_open(&info->shared, info->shared_file.elf, true);
	else if (elf_section_named(file->elf, ".gnu_debugaltlink"))
		info->problem = "the part of its debug information that dwz moved out is missing";
	if (info->shared.dwarf)
		dwarf_setalt(info->units.sections.dwarf, info->shared.dwarf);
	info->units.keeps_discriminators = with_discriminators;
	units_index(&info->units, file->elf);
	info->split_files = split_files_create(file, binary_path);
	return info;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	table_each(slot, &info->file_lists)
		line_table_free(slot->pointer);
	table_free_with_values(&info->file_lists);
	table_free_with_values(&info->scoped_names);
	units_free(&info->units);
	split_files_destroy(info->split_files);
	dwarf_sections_close(&info->shared);
	debug_file_close(&info->shared_file);
	free(info);
}

const char *debug_info_problem(const struct debug_info *info)
{
	return !info->problem && info->units.is_damaged ? DWARF_DAMAGED : info->problem;
}

size_t debug_info_memory(const struct debug_info *info)
{
	return info->memory + info->units.memory + info->units.sections.memory +
	       info->shared.memory;
}

static struct scoped_name *scoped_name_of(struct debug_info *info, struct units *units,
					  Dwarf_Die *entry)
{
	struct scoped_name *known = table_get_pointer(&info->scoped_names, (uintptr_t)entry->addr);

	if (!known) {
		known = scoped_name_create(units, entry);
		table_put_pointer(&info->scoped_names, (uintptr_t)entry->addr, known);
		info->memory += sizeof(*known) + strlen(known->text) + 64;
	}
	return known;
}

static bool has_namespaces(struct unit *unit)
{
	uint64_t language = entry_number(unit->split_root ?: &unit->root, DW_AT_language);

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == LANGUAGE_CPLUSPLUS_17 || language == LANGUAGE_CPLUSPLUS_20 ||
	       language == DW_LANG_Rust;
}

// An entry counts files by its own unit's list. After LTO or dwz, that is seldom the code's unit.
static const struct line_table *files_of(struct debug_info *info, struct unit *unit,
					 Dwarf_Die *entry)
{
	struct line_table *table = table_get_pointer(&info->file_lists, (uintptr_t)entry->cu);
	bool is_shared = dwarf_cu_getdwarf(entry->cu) == info->shared.dwarf;
	Dwarf_Die root;

	if (unit->split || entry->cu == unit->root.cu)
		return &unit->lines;
	if (table)
		return table;
	table = xcalloc(1, sizeof(*table));
	table_put_pointer(&info->file_lists, (uintptr_t)entry->cu, table);
	if (dwarf_diecu(entry, &root, NULL, NULL) && dwarf_hasattr(&root, DW_AT_stmt_list))
		line_table_load(table, is_shared ? &info->shared : &info->units.sections,
				entry_number(&root, DW_AT_stmt_list),
				entry_string(&info->units, &root, DW_AT_comp_dir),
				LINES_FILES_ONLY);
	info->memory += sizeof(*table) + table->files.capacity * sizeof(struct line_file);
	return table;
}

// Takes from `entry` what is still unknown about where the frame's function starts.
static void find_start(struct debug_info *info, struct unit *unit, Dwarf_Die *entry,
		       struct source_frame *frame, struct frame_list *frames)
{
	char path[PATH_MAX];

	if (!frame->start_line)
		frame->start_line = (uint32_t)entry_number(entry, DW_AT_decl_line);
	if (!frame->start_column)
		frame->start_column = (uint32_t)entry_number(entry, DW_AT_decl_column);
	if (frame->start_file || !dwarf_hasattr(entry, DW_AT_decl_file))
		return;
	line_table_path(files_of(info, unit, entry), entry_number(entry, DW_AT_decl_file), path);
	frame->start_file = frame_list_keep(frames, path);
}

// Names and the start may be on the entry, on its abstract original, or on its declaration.
static void describe(struct debug_info *info, struct unit *unit, Dwarf_Die *call,
		     struct source_frame *frame, struct frame_list *frames)
{
	struct units *units = unit_entries(&info->units, unit);
	const char *name = NULL, *linkage_name = NULL;
	char readable[SYMBOL_NAME_MAX];
	Dwarf_Die entry = *call;

	for (int hops = 0; hops < DWARF_MAX_REFERENCES; hops++) {
		if (!name)
			name = entry_string(units, &entry, DW_AT_name);
		if (!linkage_name)
			linkage_name = entry_string(units, &entry, DW_AT_linkage_name);
		if (!linkage_name)
			linkage_name = entry_string(units, &entry, DW_AT_MIPS_linkage_name);
		find_start(info, unit, &entry, frame, frames);
		if (!entry_follow(units, &entry, DW_AT_abstract_origin) &&
		    !entry_follow(units, &entry, DW_AT_specification))
			break;
	}
	frame->system_name = frame_list_keep(frames, linkage_name ? linkage_name : name);
	frame->declared_name = frame->system_name;
	bool is_demangled = demangle(frame->system_name, readable);

	// gcc gives no linkage name to a C++ function that is local to its file, and no line to a
	// lambda.
	if (name && has_namespaces(unit) && (!is_demangled || !frame->start_line)) {
		struct scoped_name *scoped = scoped_name_of(info, units, &entry);

		name = scoped->text;
		if (scoped->is_lambda)
			find_start(info, unit, &scoped->closure, frame, frames);
		if (!linkage_name)
			frame->copy_address = unit_find_copy(&info->units, unit, call);
	}
	frame->name = frame_list_keep(frames, is_demangled ? readable : name);
}

// Adds the calls inlined at `address` after the function in calls[0], outermost first.
static size_t find_inlined(struct units *units, uint64_t address, Dwarf_Die calls[DWARF_MAX_DEPTH])
{
	Dwarf_Die scope = calls[0], entry;
	size_t count = 1;

	for (int depth = 1; depth < DWARF_MAX_DEPTH && entry_child(units, &scope, &entry);
	     depth++) {
		int tag;

		while (!((tag = dwarf_tag(&entry)) == DW_TAG_inlined_subroutine ||
			 tag == DW_TAG_lexical_block) ||
		       !entry_covers(units, &entry, address))
			if (!entry_next(units, &entry))
				return count;
		if (tag == DW_TAG_inlined_subroutine)
			calls[count++] = entry;
		scope = entry;
	}
	return count;
}

static struct source_frame frame_at(const struct unit *unit, uint64_t file, uint64_t line,
				    uint64_t column, struct frame_list *frames)
{
	char path[PATH_MAX];

	line_table_path(&unit->lines, file, path);
	return (struct source_frame){ .name = "",
				      .system_name = "",
				      .file = frame_list_keep(frames, path),
				      .line = (uint32_t)line,
				      .column = (uint32_t)column };
}

static void open_unit(struct debug_info *info, struct unit *unit)
{
	const char *problem =
		split_files_attach(info->split_files, &info->units, unit, &info->memory);

	info->problem = info->problem ?: problem;
	unit_index(&info->units, unit);
}

static size_t split_memory(const struct unit *unit)
{
	return unit->split ? unit->split->memory + unit->split->sections.memory : 0;
}

static void look_up_in(struct debug_info *info, struct unit *unit, uint64_t address,
		       struct frame_list *frames)
{
	Dwarf_Die calls[DWARF_MAX_DEPTH];
	const struct line_row *row = line_table_find(&unit->lines, address);
	struct source_frame frame = row ? frame_at(unit, row->file, row->line, row->column, frames)
					: frame_at(unit, LINE_END, 0, 0, frames);

	if (row)
		frame.discriminator = (uint32_t)table_get(&unit->lines.discriminators, row->start);
	if (!unit_find_function(&info->units, unit, address, &calls[0])) {
		vec_push(&frames->frames, frame);
		return;
	}
	for (size_t i = find_inlined(unit_entries(&info->units, unit), address, calls); i--;) {
		Dwarf_Die *call = &calls[i];

		describe(info, unit, call, &frame, frames);
		if (frame.name[0] || !i)
			vec_push(&frames->frames, frame);
		if (!i)
			break;
		frame = frame_at(unit, entry_number(call, DW_AT_call_file),
				 entry_number(call, DW_AT_call_line),
				 entry_number(call, DW_AT_call_column), frames);
		if (info->units.keeps_discriminators)
			frame.discriminator = (uint32_t)entry_number(call, ATTRIBUTE_DISCRIMINATOR);
	}
}

void debug_info_lookup(struct debug_info *info, uint64_t address, struct frame_list *frames)
{
	struct unit *unit = units_find(&info->units, address);

	if (!unit)
		return;
	info->memory -= split_memory(unit);
	if (!unit->is_indexed)
		open_unit(info, unit);
	look_up_in(info, unit, address, frames);
	info->memory += split_memory(unit);
	info->units.is_damaged |= unit->split && unit->split->is_damaged;
}
