#include "collector/arch/aarch64/binary/encoding.h"
#include "collector/runtimes/go/program.h"

enum {
	MAX_FUNCTION_SIZE = 16 << 10,
	ASSEMBLERS_REGISTER = 27, // An address in it is only for the next instruction's use.
};

static void add(struct go_references *references, uint64_t address)
{
	references->last = address;
	if (references->count < ARRAY_SIZE(references->addresses) &&
	    !go_refers_to(references, address))
		references->addresses[references->count++] = address;
}

// Go's assembler follows `adrp` at once with an `add`, a load or store, or both.
void go_add_references(const struct elf *elf, const struct go_function *function, bool only_words,
		       struct go_references *references)
{
	struct code code = { .elf = elf };
	unsigned base = ENCODED_NONE, to, from;
	uint64_t address = 0, page;
	struct transfer transfer;
	int64_t amount;
	uint32_t word;

	for (uint64_t at = function->start;
	     at < function->end && at - function->start < MAX_FUNCTION_SIZE &&
	     code_word(&code, at, &word);
	     at += INSTRUCTION_SIZE) {
		if (page_decode(word, at, &to, &page)) {
			base = to;
			address = page;
		} else if (addition_decode(word, &to, &from, &amount) && from == base) {
			address += (uint64_t)amount;
			base = to == ASSEMBLERS_REGISTER ? to : ENCODED_NONE;
			if (base == ENCODED_NONE && !only_words)
				add(references, address);
		} else {
			if (transfer_decode(word, &transfer) && transfer.base == base)
				for (unsigned i = 0; i < transfer.count; i++)
					add(references, address + (uint64_t)transfer.offset +
								i * sizeof(uint64_t));
			base = ENCODED_NONE;
		}
	}
}
