// The layout is that of pcHeader and _func in Go's runtime/symtab.go and runtime/runtime2.go.
#include "collector/binary/go_table.h"

#include "collector/binary/cursor.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2
};

void go_table_open(struct go_table *table, const struct elf *elf)
{
	const Elf64_Shdr *section = elf_section_named(elf, ".gopclntab");
	const Elf64_Shdr *text = elf_section_named(elf, ".text");
	size_t word = elf->is_32_bit ? 4 : 8;
	uint8_t header[72];
	struct cursor cursor = cursor_over(header, sizeof(header));

	*table = (struct go_table){ 0 };
	if (!section)
		section = elf_section_named(elf, ".data.rel.ro.gopclntab");
	if (!section || !text || !file_read(elf->file, section->sh_offset, header, sizeof(header)))
		return;
	uint64_t magic = cursor_unsigned(&cursor, 4);

	if (magic != MAGIC_1_18 && magic != MAGIC_1_20)
		return;
	cursor_skip(&cursor, 4);
	table->elf = elf;
	table->flags_offset = magic == MAGIC_1_18 ? 37 : 41;
	table->count = (uint32_t)cursor_unsigned(&cursor, word);
	cursor_skip(&cursor, word);
	table->text = cursor_unsigned(&cursor, word);
	if (!table->text) // Left to the loader.
		table->text = text->sh_addr;
	table->names = section->sh_offset + cursor_unsigned(&cursor, word);
	cursor_skip(&cursor, 2 * word);
	table->values = section->sh_offset + cursor_unsigned(&cursor, word);
	table->functions = section->sh_offset + cursor_unsigned(&cursor, word);
}

static size_t read_some(const struct go_table *table, uint64_t offset, void *bytes, size_t size)
{
	uint64_t left = file_size(table->elf->file) - offset;

	if (size > left)
		size = left;
	return file_read(table->elf->file, offset, bytes, size) ? size : 0;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	struct {
		uint32_t start, record, end;
	} row;
	uint32_t record[11];

	for (uint64_t low = 0, high = table->count;;) {
		uint64_t middle = low + (high - low) / 2;

		if (low == high ||
		    !file_read(table->elf->file, table->functions + 8 * middle, &row, sizeof(row)))
			return false;
		if (address < table->text + row.start)
			high = middle;
		else if (address >= table->text + row.end)
			low = middle + 1;
		else
			break;
	}
	if (!file_read(table->elf->file, table->functions + row.record, record, sizeof(record)) ||
	    record[0] != row.start)
		return false;
	uint8_t flags = ((uint8_t *)record)[table->flags_offset];

	*function = (struct go_function){ .start = table->text + row.start,
					  .is_outermost = flags & FLAG_TOP_FRAME,
					  .switches_stack = flags & FLAG_WRITES_SP,
					  .frame_sizes = record[4] };
	read_some(table, table->names + record[1], function->name, sizeof(function->name) - 1);
	return function->name[0];
}

bool go_frame_size(const struct go_table *table, const struct go_function *function,
		   uint64_t address, uint64_t *size)
{
	uint8_t bytes[4096];
	struct cursor cursor =
		cursor_over(bytes, read_some(table, table->values + function->frame_sizes, bytes,
					     sizeof(bytes)));
	uint64_t end = function->start;

	// Pairs of a zigzag change to the value and the length of the code that has it.
	for (*size = (uint64_t)-1; function->frame_sizes;) {
		uint64_t change = cursor_leb128(&cursor, false);

		if (!change && end != function->start)
			break;
		*size += change & 1 ? ~(change >> 1) : change >> 1;
		end += cursor_leb128(&cursor, false);
		if (cursor.failed)
			break;
		if (address < end)
			return true;
	}
	return false;
}
