#include "collector/binary/instruction.h"
#include "collector/runtimes/go/program.h"

#include <string.h>

enum {
	MAX_FUNCTION_SIZE = 16 << 10,
	LENGTH =
		7, // A REX.W prefix, the opcode, ModRM, and the distance from the next instruction.
	STORE = 0x89,
	LOAD = 0x8b,
	LOAD_ADDRESS = 0x8d,
};

void go_add_references(const struct elf *elf, const struct go_function *function, bool only_words,
		       struct go_references *references)
{
	struct code code = { .elf = elf };
	struct instruction instruction;

	for (uint64_t at = function->start;
	     at < function->end && at - function->start < MAX_FUNCTION_SIZE &&
	     references->count < ARRAY_SIZE(references->addresses) &&
	     code_decode(&code, at, &instruction);
	     at += instruction.length) {
		const uint8_t *bytes =
			instruction.length == LENGTH ? code_bytes(&code, at, LENGTH) : NULL;
		int32_t distance;

		if (!bytes || (bytes[0] & 0xf8) != 0x48 || (bytes[2] & 0xc7) != 0x05 ||
		    (bytes[1] != LOAD && bytes[1] != STORE &&
		     (only_words || bytes[1] != LOAD_ADDRESS)))
			continue;
		memcpy(&distance, bytes + LENGTH - sizeof(distance), sizeof(distance));
		uint64_t address = at + LENGTH + (uint64_t)distance;

		references->last = address;
		if (!go_refers_to(references, address))
			references->addresses[references->count++] = address;
	}
}
