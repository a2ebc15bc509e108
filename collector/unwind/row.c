// An entry's program is first cut down to the instructions that bear on one address, and checked,
// because libdw takes memory in proportion to any register number that it meets. libdw runs what is
// left. Most functions have the same few prologues, so that is seldom needed.
#include "collector/unwind/row.h"

#include "collector/binary/elf_image.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <xxhash.h>

enum {
	MAX_REGISTER = 255,
	MAX_REMEMBERED_STATES = 64,
	MAX_EXPRESSION_SIZE = 256,
	KNOWN_ROWS = 1024,
	KNOWN_PROGRAM_MAX = 128,
};

// All that a row depends on. The bytes are the CIE's instructions and then the FDE's.
struct row_program {
	uint32_t size, common_size;
	uint8_t is_32_bit, is_signal_frame, data_alignment, return_register;
	uint8_t bytes[];
};

// Register, number, block, or a size in bytes. NULL for an instruction that is not accepted.
static const char *operands_of(unsigned instruction)
{
	static const char *const operands[0x40] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rr",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "rn",
		[DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "rn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if (is_idle_table_instruction(instruction))
		return "";
	if (instruction < ARRAY_SIZE(operands))
		return operands[instruction];
	return (instruction & 0xc0) == DW_CFA_offset ? "n" : "";
}

static bool skip_operand(struct cursor *program, char kind)
{
	if (kind >= '1' && kind <= '4')
		return cursor_skip(program, (size_t)(kind - '0'));
	uint64_t number = cursor_leb128(program, false);

	if (kind == 'b')
		return number <= MAX_EXPRESSION_SIZE && cursor_skip(program, number);
	return !program->failed && (kind != 'r' || number <= MAX_REGISTER);
}

uint32_t rows_shape(const struct frame_entry *entry)
{
	struct cursor program = entry->program;
	uint32_t hash = 0;

	while (cursor_left(&program)) {
		const uint8_t *start = program.at;
		unsigned instruction = (unsigned)cursor_unsigned(&program, 1);
		const char *operands = operands_of(instruction);

		if (!operands)
			break;
		for (; *operands; operands++)
			skip_operand(&program, *operands);
		// Up to DW_CFA_advance_loc4 they are padding or positions.
		if (instruction > DW_CFA_advance_loc4 && (instruction & 0xc0) != DW_CFA_advance_loc)
			hash = XXH32(start, (size_t)(program.at - start), hash);
	}
	return hash;
}

static bool is_advance(unsigned instruction)
{
	return (instruction & 0xc0) == DW_CFA_advance_loc ||
	       (instruction >= DW_CFA_advance_loc1 && instruction <= DW_CFA_advance_loc4);
}

static uint64_t read_advance(struct cursor *program, unsigned instruction)
{
	if (instruction > DW_CFA_advance_loc4)
		return instruction & 0x3f;
	return cursor_unsigned(program, (size_t)1 << (instruction - DW_CFA_advance_loc1));
}

// Appends the instructions that are in force `distance` bytes into the code. Idle ones are left
// out too, since libdw knows only some of them.
static bool append_in_force(struct row_program *to, struct cursor program, uint64_t code_alignment,
			    uint64_t distance)
{
	uint32_t remembered[MAX_REMEMBERED_STATES];
	size_t depth = 0;

	for (uint64_t at = 0; at <= distance && cursor_left(&program);) {
		const uint8_t *start = program.at;
		unsigned instruction = (unsigned)cursor_unsigned(&program, 1);
		const char *operands = operands_of(instruction);

		if (!operands)
			return false;
		if (is_advance(instruction)) {
			at += read_advance(&program, instruction) * code_alignment;
		} else if (instruction == DW_CFA_remember_state) {
			if (depth == MAX_REMEMBERED_STATES)
				return false;
			remembered[depth++] = to->size;
		} else if (instruction == DW_CFA_restore_state) {
			if (!depth)
				return false;
			to->size = remembered[--depth];
		} else {
			for (; *operands; operands++)
				if (!skip_operand(&program, *operands))
					return false;
			if (instruction == DW_CFA_nop || instruction == DW_CFA_GNU_args_size ||
			    is_idle_table_instruction(instruction))
				continue;
			while (start < program.at)
				to->bytes[to->size++] = *start++;
		}
	}
	return !program.failed;
}

// To be freed. NULL if the entry is damaged.
static struct row_program *program_at(const struct elf *elf, const struct frame_entry *entry,
				      uint64_t address)
{
	size_t most = cursor_left(&entry->common_program) + cursor_left(&entry->program);
	struct row_program *program = xreallocarray(NULL, 1, sizeof(*program) + most);

	*program = (struct row_program){ .is_32_bit = elf->is_32_bit,
					 .is_signal_frame = entry->is_signal_frame,
					 .data_alignment = entry->data_alignment & 0x7f,
					 .return_register = entry->return_register & 0x7f };
	bool is_good = append_in_force(program, entry->common_program, 0, 0);

	program->common_size = program->size;
	if (is_good &&
	    append_in_force(program, entry->program, entry->code_alignment, address - entry->start))
		return program;
	free(program);
	return NULL;
}

// Writes an .eh_frame of one CIE and one FDE, for one byte of code at address 1.
static bool make_image(struct elf_image *image, const struct row_program *program)
{
	struct __attribute__((packed)) {
		uint32_t length, marker;
		uint8_t version, augmentation, code_alignment, data_alignment, return_register;
	} common = { .version = 1,
		     .code_alignment = 1,
		     .data_alignment = program->data_alignment,
		     .return_register = program->return_register };
	struct {
		uint32_t length, distance_to_common;
		uint64_t start, size;
	} own = { .start = 1, .size = 1 };
	size_t common_size = sizeof(common) + program->common_size;
	size_t own_size = sizeof(own) + program->size - program->common_size;
	struct image_section section = { .name = ".eh_frame", .size = common_size + own_size };

	if (!elf_image_create(image, program->is_32_bit ? ELF_MACHINE_32 : ELF_MACHINE, &section,
			      1))
		return false;
	common.length = (uint32_t)common_size - 4;
	own.length = (uint32_t)own_size - 4;
	own.distance_to_common = (uint32_t)common_size + 4;
	uint8_t *at = mempcpy(section.bytes, &common, sizeof(common));

	at = mempcpy(at, program->bytes, program->common_size);
	at = mempcpy(at, &own, sizeof(own));
	memcpy(at, program->bytes + program->common_size, own_size - sizeof(own));
	return true;
}

static struct operation translate(const Dwarf_Op *op, bool is_32_bit)
{
	uint64_t number = op->number, offset = op->number2;

	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
		number = op->atom - DW_OP_breg0;
		offset = op->number;
	} else if (op->atom == DW_OP_regx) {
		offset = 0;
	} else if (op->atom != DW_OP_bregx) {
		return (struct operation){ .code = op->atom, .operand = op->number };
	}
	return (struct operation){ DW_OP_bregx, (uint8_t)register_from_dwarf(number, is_32_bit),
				   offset };
}

static bool add_column(struct row *row, struct column *column, const Dwarf_Op *ops, size_t count,
		       bool is_32_bit)
{
	bool is_value = ops[count - 1].atom == DW_OP_regx;

	if (ops[count - 1].atom == DW_OP_stack_value) {
		is_value = true;
		count--;
	}
	if (count > (size_t)(ROW_MAX_OPERATIONS - row->operation_count))
		return false;
	*column = (struct column){ is_value ? RECOVERY_VALUE : RECOVERY_ADDRESS,
				   row->operation_count, (uint8_t)count };
	for (size_t i = 0; i < count; i++)
		row->operations[row->operation_count++] = translate(&ops[i], is_32_bit);
	return true;
}

static bool copy_row(struct row *row, Dwarf_Frame *frame, bool is_32_bit)
{
	Dwarf_Op storage[3], *ops;
	size_t count;
	unsigned own;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count ||
	    !add_column(row, &row->frame_address, ops, count, is_32_bit))
		return false;
	for (int number = 0; (own = register_from_dwarf(number, is_32_bit)) < REGISTER_COUNT;
	     number++) {
		if (dwarf_frame_register(frame, number, storage, &ops, &count))
			return false;
		if (count && !add_column(row, &row->registers[own], ops, count, is_32_bit))
			return false;
		// libdw 0.188 calls some preserved registers undefined by default, so it is
		// believed only about the return address.
		if (!count && ops && own == REGISTER_RETURN_COLUMN)
			row->registers[own].recovery = RECOVERY_UNDEFINED;
	}
	return true;
}

// Code that has moved its return address out of the link register may name the other one instead.
static bool move_return_column(struct row *row, unsigned from)
{
	Dwarf_Op itself = { .atom = DW_OP_regx, .number = from };
	struct column *column = &row->registers[REGISTER_RETURN_COLUMN];

	if (from == REGISTER_RETURN_COLUMN)
		return true;
	*column = row->registers[from];
	return column->recovery != RECOVERY_NONE || add_column(row, column, &itself, 1, false);
}

static size_t row_size(const struct row *row)
{
	return sizeof(*row) + row->operation_count * sizeof(struct operation);
}

static struct row *run(const struct row_program *program, unsigned return_column)
{
	struct elf_image image;
	Dwarf_Frame *frame = NULL;

	if (!make_image(&image, program))
		return NULL;
	Dwarf_CFI *cfi = dwarf_getcfi_elf(image.elf);
	struct row *row = xcalloc(1, sizeof(*row) + ROW_MAX_OPERATIONS * sizeof(struct operation));
	bool is_good = cfi && !dwarf_cfi_addrframe(cfi, 1, &frame) &&
		       copy_row(row, frame, program->is_32_bit) &&
		       move_return_column(row, return_column);

	free(frame);
	dwarf_cfi_end(cfi);
	elf_image_destroy(&image);
	if (!is_good) {
		free(row);
		return NULL;
	}
	row->is_signal_frame = program->is_signal_frame;
	return xreallocarray(row, 1, row_size(row));
}

static void *duplicate(const void *bytes, size_t size)
{
	return memcpy(xreallocarray(NULL, 1, size), bytes, size);
}

static struct row *run_or_recall(const struct row_program *program, unsigned return_column)
{
	static struct {
		struct row_program *program;
		struct row *row;
	} known[KNOWN_ROWS];
	size_t size = sizeof(*program) + program->size;
	__auto_type slot = &known[XXH3_64bits(program, size) % KNOWN_ROWS];

	if (slot->program && slot->program->size == program->size &&
	    !memcmp(slot->program, program, size))
		return duplicate(slot->row, row_size(slot->row));
	struct row *row = run(program, return_column);

	if (row && program->size <= KNOWN_PROGRAM_MAX) {
		free(slot->program);
		free(slot->row);
		slot->program = duplicate(program, size);
		slot->row = duplicate(row, row_size(row));
	}
	return row;
}

struct row *row_decode(const struct elf *elf, const struct frame_entry *entry, uint64_t address)
{
	unsigned return_column = register_from_dwarf(entry->return_register, elf->is_32_bit);

	if (HAS_LINK_REGISTER ? return_column >= REGISTER_SP
			      : return_column != REGISTER_RETURN_COLUMN)
		return NULL;
	struct row_program *program = program_at(elf, entry, address);
	struct row *row = program ? run_or_recall(program, return_column) : NULL;

	free(program);
	return row;
}
