#include "collector/runtimes/node/code.h"

#include "collector/runtimes/host/host.h"

#include <xxhash.h>

#define AT_INSTRUCTIONS_CODE 8
#define AT_CODE_START 40
#define KIND_MASK 15
#define START_ALIGNMENT 32

uint64_t code_detail(struct v8 *v8, const struct v8_code *code, enum constant index)
{
	return array_item(v8, code->details, v8_constant(v8, index));
}

static enum code_kind kind_of(struct v8 *v8, uint64_t object)
{
	uint64_t kind = object_field(v8, object, AT_CODE_FLAGS) & KIND_MASK;

	if (kind >= v8_constant(v8, KIND_BASELINE))
		return kind == v8_constant(v8, KIND_BASELINE) ? CODE_BASELINE : CODE_OPTIMISED;
	return kind == v8_constant(v8, KIND_REGULAR_EXPRESSION) ? CODE_REGULAR_EXPRESSION
								: CODE_OTHER;
}

// A header outlives its code object until it is swept, so the two must point at each other.
static uint64_t object_before(struct v8 *v8, uint64_t start)
{
	uint64_t header = object_as(v8, start - v8_constant(v8, AT_INSTRUCTIONS_START) + 1,
				    TYPE_INSTRUCTIONS);

	if (v8_constant(v8, TYPE_INSTRUCTIONS) == v8_constant(v8, TYPE_CODE))
		return header;
	uint64_t object = object_as(v8, object_word(v8, header, AT_INSTRUCTIONS_CODE), TYPE_CODE);

	return object_word(v8, object, AT_CODE_START) == start ? object : 0;
}

bool code_read(struct v8 *v8, uint64_t start, struct v8_code *code)
{
	uint64_t object = object_before(v8, start);

	if (!object)
		return false;
	*code = (struct v8_code){ .start = start,
				  .size = (uint32_t)object_field(v8, object, AT_CODE_SIZE),
				  .kind = kind_of(v8, object),
				  .object = object,
				  .details = object_field(v8, object, AT_CODE_DETAILS) };
	uint64_t parts[] = { start, code->size, code->kind, 0, 0 };

	if (code->kind == CODE_BASELINE) {
		parts[3] = code->details = bytecode_in(v8, code->details);
	} else if (code->kind == CODE_OPTIMISED) {
		code->shared = function_in(v8, code_detail(v8, code, DETAILS_SHARED));
		parts[3] = function_identity(v8, code->shared);
		parts[4] = code_detail(v8, code, DETAILS_SERIAL);
	}
	code->identity = XXH3_64bits(parts, sizeof(parts));
	return true;
}

bool code_find_in_page(struct v8 *v8, uint64_t address, struct v8_code *code, bool *is_readable)
{
	uint64_t words[PAGE_BYTES / sizeof(uint64_t)], page = address - address % PAGE_BYTES;
	uint32_t header_size = v8_constant(v8, AT_INSTRUCTIONS_START);

	*is_readable =
		process_read_memory(v8->memory.process, page, words, PAGE_BYTES) == PAGE_BYTES;
	for (size_t i = address % PAGE_BYTES / sizeof(*words) + 1; *is_readable && i--;) {
		uint64_t start = page + sizeof(*words) * i + header_size;

		if (start % START_ALIGNMENT == 0 && is_object(words[i]) &&
		    code_read(v8, start, code))
			return true;
	}
	return false;
}
