#include "collector/arch/x86_64/binary/decoder.h"

#include "collector/arch/x86_64/binary/encoding.h"
#include "collector/binary/cursor.h"

#define INSTRUCTION_MAX 15

enum {
	MAP_0F = 0x100,
	MAP_0F38 = 0x200,
	MAP_0F3A = 0x300,
	MAP_VECTOR = 0x400
};
enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};
enum {
	BASE_NONE = ENCODED_NONE,
	BASE_PC,
	BASE_INDEXED
};

struct fields {
	bool is_32_bit, has_size_prefix, has_address_prefix, has_segment;
	unsigned rex, opcode;
	unsigned reg, base; // With `is_memory` false, the base is the other register.
	bool is_memory;
	int64_t displacement, immediate;
};

// What follows each opcode. m: ModRM; b, w: 1 or 2 bytes; z: 2 or 4; v: 2, 4 or 8; a: an address;
// B, W, Z: ModRM and b, w or z; T, U: the same, but only `test` has the immediate; e: 3 bytes; !:
// invalid.
static const char operands[] = "mmmmbz..mmmmbz.."
			       "mmmmbz..mmmmbz.."
			       "mmmmbz..mmmmbz.."
			       "mmmmbz..mmmmbz.."
			       "................"
			       "................"
			       "..mm....zZbB...."
			       "bbbbbbbbbbbbbbbb"
			       "BZBBmmmmmmmmmmmm"
			       "..........!....."
			       "aaaa....bz......"
			       "bbbbbbbbvvvvvvvv"
			       "BBw.mmBZe.w..b.."
			       "mmmmbb!.mmmmmmmm"
			       "bbbbbbbbzz!b...."
			       "......TU......mm"
			       // After 0f.
			       "mmmm!.....!.!m.B"
			       "mmmmmmmmmmmmmmmm"
			       "mmmm!!!!mmmmmmmm"
			       "......!.!!!!!!!!"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "BBBBmmm.mmmmmmmm"
			       "zzzzzzzzzzzzzzzz"
			       "mmmmmmmmmmmmmmmm"
			       "...mBmmm...mBmmm"
			       "mmmmmmmmmmBmmmmm"
			       "mmBmBBBm........"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm";

static unsigned next_byte(struct cursor *cursor)
{
	return (unsigned)cursor_unsigned(cursor, 1);
}

static unsigned read_prefixes(struct cursor *cursor, struct fields *fields)
{
	for (;;) {
		unsigned byte = next_byte(cursor);

		if (byte == 0x66)
			fields->has_size_prefix = true;
		else if (byte == 0x67)
			fields->has_address_prefix = true;
		else if (byte == 0x64 || byte == 0x65)
			fields->has_segment = true;
		else if (!fields->is_32_bit && (byte & 0xf0) == 0x40)
			fields->rex = byte;
		else if ((byte & 0xe7) != 0x26 && byte != 0xf0 && byte != 0xf2 && byte != 0xf3)
			return byte;
	}
}

// Returns the opcode's letter from `operands`.
static char read_opcode(struct cursor *cursor, struct fields *fields)
{
	unsigned byte = read_prefixes(cursor, fields), map = 0, vector = 0;

	if ((byte == 0xc4 || byte == 0xc5 || byte == 0x62) &&
	    (!fields->is_32_bit || (cursor_left(cursor) && *cursor->at >= 0xc0))) {
		unsigned first = next_byte(cursor);

		map = byte == 0xc5 ? MAP_0F : (first & 7) << 8;
		vector = MAP_VECTOR;
		cursor_skip(cursor, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
		byte = next_byte(cursor);
	} else if (byte == 0x0f) {
		map = MAP_0F;
		byte = next_byte(cursor);
		if (byte == 0x38 || byte == 0x3a) {
			map = byte == 0x38 ? MAP_0F38 : MAP_0F3A;
			byte = next_byte(cursor);
		}
	}
	fields->opcode = vector | map | byte;
	if (fields->opcode == MAP_0F + 0x78) // AMD's extrq and insertq, in a program.
		return 'W';
	if (map <= MAP_0F)
		return operands[map | byte];
	return map == MAP_0F3A ? 'B' : 'm';
}

static void read_modrm(struct cursor *cursor, struct fields *fields)
{
	unsigned modrm = next_byte(cursor), mode = modrm >> 6, low = modrm & 7;
	bool has_sib = mode != 3 && low == 4, has_index = false;

	fields->reg = (modrm >> 3 & 7) | (fields->rex & REX_R ? 8 : 0);
	fields->is_memory = mode != 3;
	if (has_sib) {
		unsigned sib = next_byte(cursor);

		has_index = (sib >> 3 & 7) != 4 || fields->rex & REX_X;
		low = sib & 7;
	}
	fields->base = low | (fields->rex & REX_B ? 8 : 0);
	if (!mode && low == 5)
		fields->base = has_sib || fields->is_32_bit ? BASE_NONE : BASE_PC;
	if (mode == 1 || mode == 2 || (!mode && low == 5))
		fields->displacement = cursor_signed(cursor, mode == 1 ? 1 : 4);
	if (has_index)
		fields->base = BASE_INDEXED;
}

static size_t immediate_size(const struct fields *fields, char letter)
{
	size_t usual = fields->has_size_prefix && !(fields->rex & REX_W) ? 2 : 4;

	switch (letter) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
	case 'W':
		return 2;
	case 'e':
		return 3;
	case 'z':
	case 'Z':
		return usual;
	case 'v':
		return fields->rex & REX_W ? 8 : usual;
	case 'a':
		return (fields->is_32_bit ? 4 : 8) >> fields->has_address_prefix;
	case 'T':
		return (fields->reg & 7) < 2;
	case 'U':
		return (fields->reg & 7) < 2 ? usual : 0;
	default:
		return 0;
	}
}

static bool is_register(const struct fields *fields, unsigned number)
{
	return !fields->is_memory && fields->base == number;
}

static enum effect effect_of_arithmetic(const struct fields *fields, int64_t *amount)
{
	enum {
		ADD = 0,
		SUBTRACT = 5,
		COMPARE = 7
	};
	unsigned operation = fields->reg & 7;

	if (!is_register(fields, ENCODED_SP) || operation == COMPARE)
		return EFFECT_NONE;
	*amount = operation == SUBTRACT ? -fields->immediate : fields->immediate;
	return operation == ADD || operation == SUBTRACT ? EFFECT_ADD_TO_SP : EFFECT_LOSE_SP;
}

static enum effect effect_of_data(const struct fields *fields, int64_t *amount)
{
	*amount = fields->displacement;
	switch (fields->opcode) {
	case 0x81:
	case 0x83:
		return effect_of_arithmetic(fields, amount);
	case 0x31: // xor
	case 0x33:
		return is_register(fields, ENCODED_FP) && fields->reg == ENCODED_FP
			       ? EFFECT_CLEAR_FP
			       : EFFECT_NONE;
	case 0x01: // add, and, sub
	case 0x21:
	case 0x29:
		return is_register(fields, ENCODED_SP) ? EFFECT_LOSE_SP : EFFECT_NONE;
	case 0x03:
	case 0x23:
	case 0x2b:
		return fields->reg == ENCODED_SP ? EFFECT_LOSE_SP : EFFECT_NONE;
	case 0x89:
		return fields->is_memory
			       ? EFFECT_NONE
			       : effect_of_copy(fields->base, fields->reg, ENCODED_SP, ENCODED_FP);
	case 0x8b:
		if (!fields->is_memory)
			return effect_of_copy(fields->reg, fields->base, ENCODED_SP, ENCODED_FP);
		if (fields->reg == ENCODED_FP && fields->base == ENCODED_SP)
			return EFFECT_LOAD_FP;
		if (fields->reg == ENCODED_FP && fields->base == ENCODED_FP &&
		    !fields->displacement)
			return EFFECT_FOLLOW_FP;
		return fields->reg == ENCODED_SP ? EFFECT_LOSE_SP : EFFECT_NONE;
	case 0x8d:
		return effect_of_copy(fields->reg, fields->base, ENCODED_SP, ENCODED_FP);
	default:
		return EFFECT_NONE;
	}
}

static enum effect effect_of_indirect(const struct fields *fields, uint64_t next, uint64_t *slot)
{
	static const enum effect effects[8] = {
		[2] = EFFECT_CALL_INDIRECT, [4] = EFFECT_JUMP_INDIRECT, [6] = EFFECT_PUSH
	};

	*slot = 0;
	if (fields->base == BASE_PC)
		*slot = next + (uint64_t)fields->displacement;
	else if (fields->base == BASE_NONE && !fields->has_segment)
		*slot = (uint32_t)fields->displacement;
	return effects[fields->reg & 7];
}

static enum effect effect_of(const struct fields *fields, uint64_t next, struct instruction *out)
{
	out->target = next + (uint64_t)fields->immediate;
	switch (fields->opcode) {
	case 0x50 ... 0x5f:
		out->reg = (fields->opcode & 7) | (fields->rex & REX_B ? 8 : 0);
		return fields->opcode < 0x58 ? EFFECT_PUSH : EFFECT_POP;
	case 0x68:
	case 0x6a:
	case 0x9c:
		return EFFECT_PUSH;
	case 0x8f:
	case 0x9d:
		return EFFECT_POP;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case MAP_0F + 0x80 ... MAP_0F + 0x8f:
		return EFFECT_BRANCH;
	case 0x90:
	case MAP_0F + 0x1f:
		return fields->rex & REX_B ? EFFECT_NONE : EFFECT_PADDING;
	case 0xc2:
	case 0xc3:
		return EFFECT_RETURN;
	case 0xc9:
		return EFFECT_POP_FRAME;
	case 0xcc:
	case 0xf4:
	case MAP_0F + 0x0b:
		return EFFECT_TRAP;
	case 0xe8: // A call to the next instruction is how i386 code reads its own address.
		return fields->immediate || !fields->is_32_bit ? EFFECT_CALL : EFFECT_PUSH;
	case 0xe9:
	case 0xeb:
		return EFFECT_JUMP;
	case 0xff:
		out->amount = fields->displacement;
		return effect_of_indirect(fields, next, &out->target);
	default:
		return effect_of_data(fields, &out->amount);
	}
}

bool x86_64_decode_bytes(const uint8_t *bytes, size_t size, uint64_t address, bool is_32_bit,
			 struct instruction *instruction)
{
	struct cursor cursor = cursor_over(bytes, size < INSTRUCTION_MAX ? size : INSTRUCTION_MAX);
	struct fields fields = { .is_32_bit = is_32_bit };
	char letter = read_opcode(&cursor, &fields);

	if (strchr("mBWZTU", letter))
		read_modrm(&cursor, &fields);
	if (immediate_size(&fields, letter))
		fields.immediate = cursor_signed(&cursor, immediate_size(&fields, letter));
	*instruction = (struct instruction){ .length = (unsigned)(cursor.at - bytes),
					     .reg = ENCODED_NONE };
	instruction->effect = effect_of(&fields, address + instruction->length, instruction);
	return !cursor.failed && letter != '!';
}

bool x86_64_decode(struct code *code, uint64_t address, struct instruction *instruction)
{
	size_t size = code_fetch(code, address, INSTRUCTION_MAX);

	return x86_64_decode_bytes(code->bytes + (address - code->start), size, address,
				   code_is_32_bit(code), instruction);
}

bool x86_64_call_before(struct code *code, uint64_t address, struct instruction *call)
{
	// A direct call first, since the bytes of its distance may look like an indirect one.
	static const uint8_t lengths[] = { 5, 7, 6, 3, 2, 4 };
	uint64_t offset;

	code_fetch(code, address - 7, 7 + INSTRUCTION_MAX);
	for (size_t i = 0; i < sizeof(lengths); i++) {
		if (!x86_64_decode(code, address - lengths[i], call) || call->length != lengths[i])
			continue;
		if (call->effect == EFFECT_CALL_INDIRECT ||
		    (call->effect == EFFECT_CALL &&
		     (!code->elf || elf_offset_of(code->elf, call->target, &offset))))
			return true;
	}
	return false;
}
