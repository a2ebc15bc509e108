// The layouts are those of _func and inlinedCall in Go's runtime package.
#include "collector/binary/go_table.h"

#include "collector/binary/contents.h"
#include "collector/binary/cursor.h"

#include <sys/param.h>

#define NO_DATA UINT32_MAX

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	TABLE_OF_CALLS = 2, // Among a function's tables of values,
	DATA_OF_CALLS = 3,  // and among its other data.
	MAX_PAIR_SIZE = 10,
	MAX_VALUES_SIZE = 1 << 20,
	WITNESSES = 8,
	MAX_FUNCTIONS_ASKED = 4096,
};

struct inlined_call {
	uint32_t name, place, start_line; // `place` is code with the line of the call.
};

static size_t read_some(const struct go_table *table, uint64_t offset, void *bytes, size_t size)
{
	size = MIN(size, file_size(table->elf->file) - offset);
	return file_read(table->elf->file, offset, bytes, size) ? size : 0;
}

static uint32_t read_number(const struct go_table *table, uint64_t offset, uint32_t otherwise)
{
	uint32_t number;

	return file_read(table->elf->file, offset, &number, sizeof(number)) ? number : otherwise;
}

bool go_table_get(const struct go_table *table, uint64_t index, struct go_function *function)
{
	struct {
		uint32_t start, record, end;
	} row;
	struct {
		uint32_t start, name, arguments, deferred, frame_sizes, files, lines, table_count;
		uint32_t unit, rest[2];
	} record;

	if (index >= table->count ||
	    !file_read(table->elf->file, table->functions + 8 * index, &row, sizeof(row)) ||
	    !file_read(table->elf->file, table->functions + row.record, &record, sizeof(record)) ||
	    record.start != row.start)
		return false;
	uint32_t last = record.rest[table->has_start_lines], flags = last >> 8;
	uint64_t tables =
		table->functions + row.record + sizeof(record) - (table->has_start_lines ? 0 : 4);
	uint64_t data = tables + 4 * (uint64_t)record.table_count;

	*function = (struct go_function){ .start = table->text + row.start,
					  .end = table->text + row.end,
					  .index = index,
					  .is_outermost = flags & FLAG_TOP_FRAME,
					  .switches_stack = flags & FLAG_WRITES_SP,
					  .name = record.name,
					  .start_line = table->has_start_lines ? record.rest[0] : 0,
					  .unit = record.unit,
					  .frame_sizes = record.frame_sizes,
					  .files = record.files,
					  .lines = record.lines,
					  .inlined = NO_DATA };
	if (record.table_count > TABLE_OF_CALLS && last >> 24 > DATA_OF_CALLS) {
		function->calls = read_number(table, tables + sizeof(uint32_t) * TABLE_OF_CALLS, 0);
		function->inlined =
			read_number(table, data + sizeof(uint32_t) * DATA_OF_CALLS, NO_DATA);
	}
	return true;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	uint64_t low = 0;

	for (uint64_t high = table->count; low < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (address < table->text + read_number(table, table->functions + 8 * middle, 0))
			high = middle;
		else
			low = middle + 1;
	}
	return low && go_table_get(table, low - 1, function) && address < function->end;
}

// A table is pairs of a zigzag change to the value and the length of the code that has it.
// Returns -1 where it gives none.
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint32_t first, uint64_t address)
{
	uint8_t bytes[256];
	struct cursor cursor = { .at = bytes, .end = bytes };
	uint64_t end = function->start, done = 0;
	uint32_t value = UINT32_MAX;

	while (first && done < MAX_VALUES_SIZE) {
		if (cursor_left(&cursor) < MAX_PAIR_SIZE) {
			done += (uint64_t)(cursor.at - bytes);
			cursor = cursor_over(bytes, read_some(table, table->values + first + done,
							      bytes, sizeof(bytes)));
		}
		uint32_t change = (uint32_t)cursor_leb128(&cursor, false);

		if (!change && end != function->start)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += cursor_leb128(&cursor, false) * table->quantum;
		if (cursor.failed)
			break;
		if (address < end)
			return (int32_t)value;
	}
	return -1;
}

bool go_frame_size(const struct go_table *table, const struct go_function *function,
		   uint64_t address, uint64_t *size)
{
	int32_t value = value_at(table, function, function->frame_sizes, address);

	*size = (uint64_t)value;
	return value >= 0;
}

static bool read_call(const struct go_table *table, const struct go_function *function,
		      uint64_t index, struct inlined_call *call)
{
	uint32_t words[5];
	size_t size = table->has_start_lines ? 16 : 20;

	if (!table->inlined || function->inlined == NO_DATA ||
	    !file_read(table->elf->file, table->inlined + function->inlined + index * size, words,
		       size))
		return false;
	*call = table->has_start_lines ? (struct inlined_call){ words[1], words[2], words[3] }
				       : (struct inlined_call){ words[3], words[4], 0 };
	return call->place < function->end - function->start &&
	       call->name < table->units - table->names;
}

// A function's first inlined call is made by the function itself, and names the start of a name.
static bool has_sound_call(const struct go_table *table, const struct go_function *function)
{
	struct inlined_call call;

	return read_call(table, function, 0, &call) && call.name &&
	       !(read_number(table, table->names + call.name - 1, 1) & 0xff) &&
	       value_at(table, function, function->calls, function->start + call.place) < 0;
}

void go_table_find_inlined(struct go_table *table)
{
	struct go_function witnesses[WITNESSES];
	size_t count = 0;

	for (uint64_t i = 0; count < WITNESSES && i < MIN(table->count, MAX_FUNCTIONS_ASKED); i++)
		count += go_table_get(table, i, &witnesses[count]) &&
			 witnesses[count].inlined != NO_DATA;
	for (size_t word = GO_MODULE_INLINED_FIRST; count && word <= GO_MODULE_INLINED_LAST;
	     word++) {
		size_t sound = 0;

		if (!elf_offset_of(table->elf, go_module_pointer(table, word), &table->inlined))
			continue;
		for (size_t i = 0; i < count; i++)
			sound += has_sound_call(table, &witnesses[i]);
		// A wrapper that the compiler has made may not fit, even under the right base.
		if (2 * sound > count)
			return;
	}
	table->inlined = 0;
}

static uint64_t file_at(const struct go_table *table, const struct go_function *function,
			uint64_t address)
{
	int64_t index = value_at(table, function, function->files, address);
	uint32_t offset =
		index < 0
			? NO_DATA
			: read_number(table, table->units + 4 * (uint64_t)(function->unit + index),
				      NO_DATA);

	return offset == NO_DATA ? 0 : table->files + offset;
}

size_t go_frames(const struct go_table *table, const struct go_function *function, uint64_t address,
		 struct go_frame *frames, size_t limit)
{
	for (size_t count = 0;;) {
		int32_t index = value_at(table, function, function->calls, address);
		int32_t line = value_at(table, function, function->lines, address);
		struct inlined_call call;
		bool is_inlined = index >= 0 && count + 1 < limit &&
				  read_call(table, function, (uint64_t)index, &call);

		frames[count++] = (struct go_frame){
			.name = is_inlined ? call.name : function->name,
			.start_line = is_inlined ? call.start_line : function->start_line,
			.line = (uint32_t)MAX(line, 0),
			.file = file_at(table, function, address),
			.start_file = is_inlined ? 0 : file_at(table, function, function->start),
		};
		if (!is_inlined)
			return count;
		address = function->start + call.place;
	}
}

uint64_t go_inlined_at(const struct go_table *table, uint64_t address)
{
	struct go_function function;
	struct inlined_call call;

	if (!go_table_find(table, address, &function))
		return 0;
	int32_t index = value_at(table, &function, function.calls, address);

	return index >= 0 && read_call(table, &function, (uint64_t)index, &call)
		       ? function.start + call.place
		       : 0;
}

void go_read_file(const struct go_table *table, uint64_t file, char *text, size_t size)
{
	const Elf64_Shdr rest = { .sh_offset = file,
				  .sh_size = file_size(table->elf->file) - file };

	text[0] = '\0';
	if (file && file < file_size(table->elf->file))
		symbol_read_name(table->elf, &rest, 0, text, size);
}

void go_read_name(const struct go_table *table, uint32_t name, char *text, size_t size)
{
	go_read_file(table, table->names + name, text, size);
}

bool binary_has_go_table(const struct binary *binary)
{
	struct go_table table = { 0 };

	if (binary && binary_elf(binary))
		go_table_open(&table, binary_elf(binary));
	return table.elf;
}
