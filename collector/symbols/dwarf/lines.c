#include "collector/symbols/dwarf/lines.h"

#include "collector/binary/sorted.h"

#include <dwarf.h>
#include <stdio.h>

enum {
	MAX_ROWS = 4 << 20,
	MAX_FORMATS = 16
};

struct program {
	struct line_table *table;
	struct dwarf_sections *sections;
	struct cursor cursor;
	size_t offset_size;
	uint64_t instruction_size, line_range, first_special;
	int64_t line_base;
	const uint8_t *operand_counts;
	uint64_t address, file, line, column, discriminator;
	bool keeps_discriminators;
	size_t sequence_start; // In the rows.
};

static const char *string_at(struct program *program, enum dwarf_section section)
{
	uint64_t offset = cursor_unsigned(&program->cursor, program->offset_size);
	struct cursor text = dwarf_sections_touch(program->sections, section, offset, PATH_MAX);

	return cursor_string(&text);
}

static void read_field(struct program *program, uint64_t form, const char **text, uint64_t *number)
{
	struct cursor *cursor = &program->cursor;

	if (form == DW_FORM_string)
		*text = cursor_string(cursor);
	else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
		*text = string_at(program, form == DW_FORM_strp ? SECTION_STR : SECTION_LINE_STR);
	else if (form == DW_FORM_udata)
		*number = cursor_leb128(cursor, false);
	else if (form == DW_FORM_data1 || form == DW_FORM_data2)
		*number = cursor_unsigned(cursor, form == DW_FORM_data1 ? 1 : 2);
	else if (form == DW_FORM_data4 || form == DW_FORM_data8)
		*number = cursor_unsigned(cursor, form == DW_FORM_data4 ? 4 : 8);
	else if (form == DW_FORM_data16 || form == DW_FORM_block)
		cursor_skip(cursor, form == DW_FORM_data16 ? 16 : cursor_leb128(cursor, false));
	else
		cursor->failed = true;
}

static void add_path(struct program *program, bool is_file, struct line_file path)
{
	struct line_table *table = program->table;
	__auto_type list = is_file ? &table->files : &table->directories;

	program->cursor.failed |= list->count >= LINE_END;
	if (!program->cursor.failed)
		vec_push(list, path);
}

static void read_paths_5(struct program *program, bool is_file)
{
	struct cursor *cursor = &program->cursor;
	uint64_t contents[MAX_FORMATS] = { 0 }, forms[MAX_FORMATS] = { 0 };
	size_t field_count = cursor_unsigned(cursor, 1);

	cursor->failed |= field_count > MAX_FORMATS;
	for (size_t i = 0; i < field_count && !cursor->failed; i++) {
		contents[i] = cursor_leb128(cursor, false);
		forms[i] = cursor_leb128(cursor, false);
	}
	for (uint64_t left = cursor_leb128(cursor, false); left && !cursor->failed; left--) {
		struct line_file path = { "", 0 }, unused;

		for (size_t i = 0; i < field_count; i++)
			read_field(program, forms[i],
				   contents[i] == DW_LNCT_path ? &path.name : &unused.name,
				   contents[i] == DW_LNCT_directory_index ? &path.directory
									  : &unused.directory);
		add_path(program, is_file, path);
	}
}

// Before DWARF 5 both lists count from 1.
static void read_paths_4(struct program *program, const char *directory)
{
	struct cursor *cursor = &program->cursor;
	const char *name;

	add_path(program, false, (struct line_file){ directory ? directory : "", 0 });
	while (*(name = cursor_string(cursor)))
		add_path(program, false, (struct line_file){ name, 0 });
	add_path(program, true, (struct line_file){ "", 0 });
	while (*(name = cursor_string(cursor))) {
		add_path(program, true, (struct line_file){ name, cursor_leb128(cursor, false) });
		cursor_leb128(cursor, false); // Its time and size.
		cursor_leb128(cursor, false);
	}
}

static bool read_header(struct program *program, const char *directory)
{
	struct cursor *cursor = &program->cursor;
	uint64_t version = cursor_unsigned(cursor, 2);

	if (version >= 5)
		cursor_skip(cursor, 2); // The sizes of an address and of a segment.
	uint64_t header_size = cursor_unsigned(cursor, program->offset_size);
	struct cursor body = *cursor;

	program->instruction_size = cursor_unsigned(cursor, 1);
	cursor_skip(cursor, version >= 4 ? 2 : 1);
	program->line_base = cursor_signed(cursor, 1);
	program->line_range = cursor_unsigned(cursor, 1);
	program->first_special = cursor_unsigned(cursor, 1);
	program->operand_counts = cursor->at;
	cursor_skip(cursor, program->first_special - 1);
	if (version >= 5) {
		read_paths_5(program, false);
		read_paths_5(program, true);
	} else {
		read_paths_4(program, directory);
	}
	bool is_good = version >= 2 && version <= 5 && program->line_range && !cursor->failed;

	*cursor = body;
	return cursor_skip(cursor, header_size) && is_good;
}

static void start_sequence(struct program *program)
{
	program->address = program->column = program->discriminator = 0;
	program->file = program->line = 1;
	program->sequence_start = program->table->rows.count;
}

static void add_row(struct program *program, uint16_t file)
{
	struct line_table *table = program->table;
	struct line_row row = { program->address, (uint32_t)program->line,
				program->column < UINT16_MAX ? (uint16_t)program->column : 0,
				file };

	// Of several rows for one address, the last counts.
	if (table->rows.count > program->sequence_start &&
	    table->rows.items[table->rows.count - 1].start == row.start)
		table->rows.count--;
	vec_push(&table->rows, row);
	program->cursor.failed |= table->rows.count >= MAX_ROWS;
}

static void add_current_row(struct program *program)
{
	add_row(program, program->file < LINE_END ? (uint16_t)program->file : LINE_END);
	struct line_table *table = program->table;
	bool is_dropped = !table->rows.items[program->sequence_start].start;

	if (program->keeps_discriminators && !is_dropped) {
		if (program->discriminator)
			table_put(&table->discriminators, program->address, program->discriminator);
		else
			table_remove(&table->discriminators, program->address);
	}
	program->discriminator = 0;
}

static void run_extended(struct program *program)
{
	uint64_t size = cursor_leb128(&program->cursor, false);
	struct cursor operands = program->cursor;

	if (!size || !cursor_skip(&program->cursor, size))
		return;
	uint64_t code = cursor_unsigned(&operands, 1);

	if (code == DW_LNE_set_address && (size == 5 || size == 9)) {
		program->address = cursor_unsigned(&operands, size - 1);
	} else if (code == DW_LNE_set_discriminator) {
		program->discriminator = cursor_leb128(&operands, false);
	} else if (code == DW_LNE_end_sequence) {
		add_row(program, LINE_END);
		if (!program->table->rows.items[program->sequence_start].start) // Dropped code.
			program->table->rows.count = program->sequence_start;
		start_sequence(program);
	}
}

static void run_standard(struct program *program, uint64_t code)
{
	struct cursor *cursor = &program->cursor;

	switch (code) {
	case DW_LNS_copy:
		add_current_row(program);
		break;
	case DW_LNS_advance_pc:
		program->address += cursor_leb128(cursor, false) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		program->line += cursor_leb128(cursor, true);
		break;
	case DW_LNS_set_file:
		program->file = cursor_leb128(cursor, false);
		break;
	case DW_LNS_set_column:
		program->column = cursor_leb128(cursor, false);
		break;
	case DW_LNS_const_add_pc:
		program->address += (255 - program->first_special) / program->line_range *
				    program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		program->address += cursor_unsigned(cursor, 2);
		break;
	default:
		for (unsigned left = program->operand_counts[code - 1]; left; left--)
			cursor_leb128(cursor, false);
	}
}

static void run(struct program *program)
{
	for (start_sequence(program); cursor_left(&program->cursor) && !program->cursor.failed;) {
		uint64_t code = cursor_unsigned(&program->cursor, 1);

		if (code >= program->first_special) {
			code -= program->first_special;
			program->address += code / program->line_range * program->instruction_size;
			program->line += (uint64_t)program->line_base + code % program->line_range;
			add_current_row(program);
		} else if (code) {
			run_standard(program, code);
		} else {
			run_extended(program);
		}
	}
	program->table->rows.count = program->sequence_start;
}

static int compare_ends(const void *a, const void *b)
{
	const struct line_row *left = a, *right = b;

	return (right->file == LINE_END) - (left->file == LINE_END);
}

// Where one stretch ends and another begins, the end comes first.
static void sort_rows(struct line_table *table)
{
	struct line_row *rows = table->rows.items;

	sorted_sort(&table->rows);
	for (size_t first = 0, end = 0; first < table->rows.count; first = end) {
		while (end < table->rows.count && rows[end].start == rows[first].start)
			end++;
		if (end - first > 1)
			qsort(rows + first, end - first, sizeof(*rows), compare_ends);
	}
}

bool line_table_load(struct line_table *table, struct dwarf_sections *sections, uint64_t offset,
		     const char *directory, enum line_detail detail)
{
	struct program program = { .table = table,
				   .sections = sections,
				   .keeps_discriminators = detail == LINES_DISCRIMINATORS };
	struct cursor start = dwarf_sections_touch(sections, SECTION_LINE, offset, 12);
	uint64_t size = dwarf_read_length(&start, &program.offset_size);

	*table = (struct line_table){ 0 };
	program.cursor = dwarf_sections_touch(sections, SECTION_LINE,
					      offset + (program.offset_size == 8 ? 12 : 4), size);
	if (start.failed || cursor_left(&program.cursor) != size ||
	    !read_header(&program, directory))
		return false;
	if (detail != LINES_FILES_ONLY)
		run(&program);
	if (table->rows.count) {
		table->rows.capacity = table->rows.count;
		table->rows.items = xreallocarray(table->rows.items, table->rows.count,
						  sizeof(struct line_row));
		sort_rows(table);
	}
	return !program.cursor.failed;
}

void line_table_free(struct line_table *table)
{
	vec_free(&table->rows);
	vec_free(&table->files);
	vec_free(&table->directories);
	table_free(&table->discriminators);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
	size_t rank = sorted_rank(&table->rows, address);

	return rank && table->rows.items[rank - 1].file != LINE_END ? &table->rows.items[rank - 1]
								    : NULL;
}

// Follows `more` from the directory `path`.
static void follow(char path[static PATH_MAX], const char *more)
{
	if (*more == '/')
		memcpy(path, "/", 2);
	for (size_t size; *(more += strspn(more, "/")); more += size) {
		size_t length = strlen(path);
		char *last = basename(path);

		size = strcspn(more, "/");
		if (size >= PATH_MAX)
			return;
		if (size == 2 && !strncmp(more, "..", 2) && *last && strcmp(last, "..") != 0)
			last[last > path + 1 ? -1 : 0] = '\0';
		else if (size != 1 || *more != '.')
			snprintf(path + length, PATH_MAX - length, "%s%.*s", *last ? "/" : "",
				 (int)size, more);
	}
}

void line_table_path(const struct line_table *table, uint64_t file, char path[static PATH_MAX])
{
	path[0] = '\0';
	if (file >= table->files.count || !table->files.items[file].name[0])
		return;
	uint64_t directory = table->files.items[file].directory;

	if (directory < table->directories.count) {
		follow(path, table->directories.items[0].name);
		if (directory)
			follow(path, table->directories.items[directory].name);
	}
	follow(path, table->files.items[file].name);
}
