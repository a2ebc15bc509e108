// libdw would open the .dwo files itself, outside the target's root, and before 0.191 it reads no
// .dwp. So it is shown each split unit as an ordinary file, which also has the unit's part of the
// binary's tables of addresses and ranges.
#include "collector/symbols/dwarf/split.h"

#include "collector/binary/sorted.h"
#include "collector/symbols/dwarf/package.h"

#include <dwarf.h>

struct base {
	uint64_t start;
};

typedef VEC(struct base) bases;

struct split_files {
	const struct debug_file *file;
	const char *binary_path;
	bool is_prepared;
	struct package *package;
	bases addresses, ranges; // Where the units' parts start, in order.
};

struct split_search {
	struct split_files *files;
	struct unit *unit;
	uint64_t id;
	struct section_source sources[SECTION_COUNT]; // At first, those that are in the binary.
};

struct split_files *split_files_create(const struct debug_file *file, const char *binary_path)
{
	struct split_files *files = xcalloc(1, sizeof(*files));

	files->file = file;
	files->binary_path = binary_path;
	return files;
}

void split_files_destroy(struct split_files *files)
{
	if (!files)
		return;
	package_close(files->package);
	vec_free(&files->addresses);
	vec_free(&files->ranges);
	free(files);
}

static uint64_t address_base(struct unit *unit)
{
	return entry_number(&unit->root, DW_AT_addr_base)
		       ?: entry_number(&unit->root, DW_AT_GNU_addr_base);
}

static uint64_t range_base(struct unit *unit)
{
	return entry_number(&unit->root, DW_AT_GNU_ranges_base);
}

// DWARF 5 has the id in the header of a unit, and GNU's form for DWARF 4 in an attribute.
static uint64_t unit_id(struct units *units, struct unit *unit)
{
	struct cursor header =
		dwarf_sections_touch(&units->sections, SECTION_INFO, unit->offset, 32);
	size_t offset_size;

	dwarf_read_length(&header, &offset_size);
	if (cursor_unsigned(&header, 2) < 5)
		return entry_number(&unit->root, DW_AT_GNU_dwo_id);
	uint64_t type = cursor_unsigned(&header, 1);

	cursor_skip(&header, 1 + offset_size);
	return type == DW_UT_skeleton || type == DW_UT_split_compile ? cursor_unsigned(&header, 8)
								     : 0;
}

static void try_package(struct split_files *files, const char *beside)
{
	char *path = xasprintf("%s.dwp", beside);

	if (!files->package)
		files->package = package_open(debug_file_open(files->file->root, path));
	free(path);
}

static void prepare(struct split_files *files, struct units *units)
{
	files->is_prepared = true;
	try_package(files, files->binary_path);
	try_package(files, files->file->path);
	units_read_all_roots(units);
	vec_each(unit, &units->all) {
		if (!unit->root.addr)
			continue;
		vec_push(&files->addresses, (struct base){ address_base(unit) });
		vec_push(&files->ranges, (struct base){ range_base(unit) });
	}
	sorted_sort(&files->addresses);
	sorted_sort(&files->ranges);
}

// A unit's part of one of the binary's sections ends where the next one's starts.
static struct section_source part_of(struct units *units, enum dwarf_section section,
				     const bases *all, uint64_t start)
{
	size_t next = sorted_rank(all, start);
	struct cursor part = dwarf_sections_touch(&units->sections, section, start,
						  next < all->count ? all->items[next].start - start
								    : UINT64_MAX);

	return (struct section_source){ .contents.size = cursor_left(&part), .bytes = part.at };
}

static void try_sources(struct split_search *search, const struct section_source *sources,
			bool copy_everything)
{
	struct units *split = xcalloc(1, sizeof(*split));
	struct unit *unit = search->unit;
	Dwarf_Addr base;

	if (!dwarf_sections_open_from(&split->sections, search->files->file->elf->machine, sources,
				      copy_everything))
		units_index(split, NULL);
	vec_each(candidate, &split->all)
		if (candidate->root.addr && unit_id(split, candidate) == search->id) {
			split->base_address = dwarf_lowpc(&unit->root, &base) ? 0 : base;
			unit->split = split;
			unit->split_root = &candidate->root;
			return;
		}
	units_free(split);
	free(split);
}

// gcc gives each unit of types a section of its own, under the same name as the one with the code.
static bool has_only_types(const struct section_source *source)
{
	uint8_t *bytes = source->contents.size <= ELF_TABLE_MAX
				 ? xcalloc(source->contents.size + 1, 1)
				 : NULL;
	struct cursor unit =
		cursor_over(bytes, bytes && section_read(source->elf, &source->contents, bytes)
					   ? source->contents.size
					   : 0);
	size_t offset_size;
	bool is_one = dwarf_read_length(&unit, &offset_size) == cursor_left(&unit);
	bool is_type =
		cursor_unsigned(&unit, 2) >= 5 && cursor_unsigned(&unit, 1) == DW_UT_split_type;

	free(bytes);
	return is_one && is_type;
}

static void try_object(struct split_search *search, const struct elf *elf)
{
	struct section_source sources[SECTION_COUNT];

	memcpy(sources, search->sources, sizeof(sources));
	vec_each(section, &elf->sections)
		for (enum dwarf_section kind = 0; kind < SECTION_COUNT; kind++) {
			struct section_source source = { .elf = elf };

			if (kind != SECTION_LINE && is_split_section(elf, section, kind) &&
			    section_locate(elf, section, &source.contents) &&
			    (kind != SECTION_INFO || !sources[kind].elf ||
			     !has_only_types(&source)))
				sources[kind] = source;
		}
	try_sources(search, sources, true);
}

// Takes `path`.
static void try_path(struct split_search *search, char *path)
{
	struct elf *elf =
		search->unit->split ? NULL : debug_file_open(search->files->file->root, path);

	if (elf)
		try_object(search, elf);
	elf_close(elf);
	free(path);
}

// Where the compiler wrote it, or else where it would be if it had moved along with the binary.
static void try_objects(struct split_search *search, const char *directory, const char *name)
{
	const char *binary = search->files->binary_path;
	int folder = (int)(basename(binary) - binary);

	if (*name == '/')
		try_path(search, xstrdup(name));
	else if (*directory == '/')
		try_path(search, xasprintf("%s/%s", directory, name));
	else
		try_path(search, xasprintf("%.*s%s/%s", folder, binary, directory, name));
	for (const char *tail = name; tail; tail = strchr(tail + 1, '/'))
		try_path(search, xasprintf("%.*s%s", folder, binary, tail));
}

const char *split_files_attach(struct split_files *files, struct units *units, struct unit *unit,
			       size_t *memory)
{
	const char *name = entry_string(units, &unit->root, DW_AT_dwo_name)
				   ?: entry_string(units, &unit->root, DW_AT_GNU_dwo_name);
	struct split_search search = { .files = files, .unit = unit, .id = unit_id(units, unit) };
	struct section_source packaged[SECTION_COUNT];

	// With no path, none that the binary gives may be followed.
	if (!name || !*name || !files->file->path)
		return NULL;
	if (!files->is_prepared) {
		prepare(files, units);
		*memory += files->package ? package_memory(files->package) : 0;
	}
	search.sources[SECTION_ADDR] =
		part_of(units, SECTION_ADDR, &files->addresses, address_base(unit));
	if (dwarf_hasattr(&unit->root, DW_AT_GNU_dwo_name))
		search.sources[SECTION_RANGES] =
			part_of(units, SECTION_RANGES, &files->ranges, range_base(unit));
	memcpy(packaged, search.sources, sizeof(packaged));
	if (files->package && package_find(files->package, search.id, packaged))
		try_sources(&search, packaged, false);
	if (strnlen(name, PATH_MAX) < PATH_MAX)
		try_objects(&search, entry_string(units, &unit->root, DW_AT_comp_dir) ?: "", name);
	return unit->split
		       ? NULL
		       : "inlined calls are in a .dwo or .dwp file that is missing, damaged or of another build";
}
