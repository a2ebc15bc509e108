#include "collector/symbols/dwarf/sections.h"

#include "collector/binary/elf_symbols.h"

#define MAX_COPIED_AT_ONCE (UINT64_C(512) << 20)
#define MAX_TOTAL_SIZE (UINT64_C(16) << 30)

enum {
	PAGE = 4096
};

static const char *const names[SECTION_COUNT] = {
	[SECTION_INFO] = ".debug_info",         [SECTION_LINE] = ".debug_line",
	[SECTION_STR] = ".debug_str",           [SECTION_LINE_STR] = ".debug_line_str",
	[SECTION_ABBREV] = ".debug_abbrev",     [SECTION_STR_OFFSETS] = ".debug_str_offsets",
	[SECTION_ADDR] = ".debug_addr",         [SECTION_RANGES] = ".debug_ranges",
	[SECTION_RNGLISTS] = ".debug_rnglists",
};

static bool is_lazy(const struct dwarf_sections *sections, size_t index, bool copy_everything)
{
	return index < LAZY_SECTION_COUNT && !sections->contents[index].compression &&
	       !copy_everything;
}

const char *dwarf_sections_open(struct dwarf_sections *sections, const struct elf *elf,
				bool copy_everything)
{
	uint64_t copied = 0;

	*sections = (struct dwarf_sections){ .elf = elf };
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		const Elf64_Shdr *section = elf_section_named(elf, names[i]);
		struct section_contents *contents = &sections->contents[i];

		if (section && !section_locate(elf, section, contents))
			return DWARF_DAMAGED;
		copied += is_lazy(sections, i, copy_everything) ? 0 : contents->size;
		if (copied > MAX_COPIED_AT_ONCE || contents->size > MAX_TOTAL_SIZE)
			return "its debug information would take more than 512 MB of memory";
		sections->parts[i] = (struct image_section){ names[i], contents->size, NULL };
	}
	// libdw refuses a file of only strings, which dwz can make.
	if (!sections->parts[SECTION_INFO].size)
		sections->parts[SECTION_INFO].size = 1;
	if (!elf_image_create(&sections->image, elf->machine, sections->parts, SECTION_COUNT))
		return "there is no memory for its debug information";
	sections->memory = copied;
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		if (is_lazy(sections, i, copy_everything))
			sections->is_page_copied[i] =
				xcalloc(sections->parts[i].size / PAGE + 1, 1);
		else if (!section_read(elf, &sections->contents[i], sections->parts[i].bytes))
			return DWARF_DAMAGED;
	}
	sections->dwarf = dwarf_begin_elf(sections->image.elf, DWARF_C_READ, NULL);
	return sections->dwarf ? NULL : DWARF_DAMAGED;
}

void dwarf_sections_close(struct dwarf_sections *sections)
{
	dwarf_end(sections->dwarf);
	elf_image_destroy(&sections->image);
	for (size_t i = 0; i < LAZY_SECTION_COUNT; i++)
		free(sections->is_page_copied[i]);
	*sections = (struct dwarf_sections){ 0 };
}

static void copy_pages(struct dwarf_sections *sections, enum dwarf_section section, uint64_t first,
		       uint64_t end)
{
	const struct section_contents *contents = &sections->contents[section];
	uint8_t *bytes = sections->parts[section].bytes + first * PAGE;
	uint64_t size = (end * PAGE < contents->size ? end * PAGE : contents->size) - first * PAGE;

	if (!file_read(sections->elf->file, contents->offset + first * PAGE, bytes, size))
		memset(bytes, 0, size);
	memset(sections->is_page_copied[section] + first, true, end - first);
	sections->memory += size;
}

struct cursor dwarf_sections_touch(struct dwarf_sections *sections, enum dwarf_section section,
				   uint64_t offset, uint64_t size)
{
	const bool *is_copied =
		section < LAZY_SECTION_COUNT ? sections->is_page_copied[section] : NULL;
	uint64_t limit = sections->contents[section].size;

	if (offset > limit)
		offset = limit;
	if (size > limit - offset)
		size = limit - offset;
	if (size > MAX_COPIED_AT_ONCE)
		size = MAX_COPIED_AT_ONCE;
	for (uint64_t page = offset / PAGE; is_copied && size && page * PAGE < offset + size;
	     page++) {
		uint64_t first = page;

		while (page * PAGE < offset + size && !is_copied[page])
			page++;
		if (page > first)
			copy_pages(sections, section, first, page);
	}
	return cursor_over(sections->parts[section].bytes + offset, size);
}

const char *dwarf_sections_string(struct dwarf_sections *sections, const char *text)
{
	uint64_t offset = (uintptr_t)text - (uintptr_t)sections->parts[SECTION_STR].bytes;

	if (text && offset < sections->parts[SECTION_STR].size)
		dwarf_sections_touch(sections, SECTION_STR, offset, SYMBOL_NAME_MAX);
	return text;
}

uint64_t dwarf_read_length(struct cursor *cursor, size_t *offset_size)
{
	uint64_t length = cursor_unsigned(cursor, 4);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? cursor_unsigned(cursor, 8) : length;
}
