#include "collector/symbols/symbols.h"

#include "collector/binary/contents.h"
#include "collector/symbols/symbol_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void destroy(void *table)
{
	symbol_table_free(table);
	free(table);
}

size_t symbols_lookup(struct binary *binary, uint64_t offset, const struct source_frame **frames)
{
	static char name[SYMBOL_NAME_MAX];
	static const struct source_frame frame = { .name = name, .system_name = "", .file = "" };
	struct binary_state *state = binary_state(binary, BINARY_NAMER);
	const struct elf *elf = binary_elf(binary);
	const char *file = basename(binary_path(binary));
	uint64_t address;

	*frames = &frame;
	if (!elf || !elf_address_of(elf, offset, &address)) {
		snprintf(name, sizeof(name), file[0] == '[' ? "%s" : "[%s]", file);
		return 1;
	}
	if (!state->data) {
		const Elf64_Shdr *full = elf_section_of_type(elf, SHT_SYMTAB);

		*state = (struct binary_state){ xcalloc(1, sizeof(struct symbol_table)), destroy };
		symbol_table_load(state->data, elf, full ?: elf_section_of_type(elf, SHT_DYNSYM));
	}
	if (!symbol_table_find(state->data, address, address, name))
		snprintf(name, sizeof(name), "%s+0x%" PRIx64, file, address);
	return 1;
}
