#include "collector/binary/elf_symbols.h"

#include <string.h>

#define USUAL_NAME_SIZE 256

static size_t entry_size(const struct elf *elf)
{
	return elf->is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
}

static bool is_in_file(const struct elf *elf, const Elf64_Shdr *section)
{
	return section && section->sh_offset <= file_size(elf->file) &&
	       section->sh_size <= file_size(elf->file) - section->sh_offset;
}

bool symbol_reader_open(struct symbol_reader *reader, const struct elf *elf,
			const Elf64_Shdr *table)
{
	reader->elf = elf;
	reader->table = table;
	reader->names = table ? elf_section_at(elf, table->sh_link) : NULL;
	reader->count = reader->buffered_first = reader->buffered_count = 0;
	if (!is_in_file(elf, table) || !is_in_file(elf, reader->names) ||
	    reader->names->sh_type != SHT_STRTAB || table->sh_size > ELF_TABLE_MAX)
		return false;
	reader->count = table->sh_size / entry_size(elf);
	return true;
}

bool symbol_reader_get(struct symbol_reader *reader, size_t index, Elf64_Sym *symbol)
{
	size_t size = entry_size(reader->elf);
	Elf32_Sym in;

	if (index >= reader->count)
		return false;
	if (index - reader->buffered_first >= reader->buffered_count) {
		size_t count = sizeof(reader->buffer) / size;

		if (count > reader->count - index)
			count = reader->count - index;
		reader->buffered_count = 0;
		if (!file_read(reader->elf->file, reader->table->sh_offset + index * size,
			       reader->buffer, count * size))
			return false;
		reader->buffered_first = index;
		reader->buffered_count = count;
	}
	const uint8_t *bytes = reader->buffer + (index - reader->buffered_first) * size;

	if (!reader->elf->is_32_bit) {
		memcpy(symbol, bytes, sizeof(*symbol));
		return true;
	}
	memcpy(&in, bytes, sizeof(in));
	*symbol = (Elf64_Sym){ in.st_name,  in.st_info,  in.st_other,
			       in.st_shndx, in.st_value, in.st_size };
	return true;
}

bool symbol_is_code(const struct elf *elf, const Elf64_Sym *symbol)
{
	unsigned type = ELF64_ST_TYPE(symbol->st_info);

	return symbol->st_name &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < elf->sections.count &&
	       elf->sections.items[symbol->st_shndx].sh_flags & SHF_EXECINSTR;
}

void symbol_read_name(const struct elf *elf, const Elf64_Shdr *names, uint32_t offset, char *name,
		      size_t size)
{
	size_t left = offset < names->sh_size ? names->sh_size - offset : 0;
	size_t length = left < size - 1 ? left : size - 1;
	size_t usual = length < USUAL_NAME_SIZE ? length : USUAL_NAME_SIZE;
	uint64_t start = names->sh_offset + offset;
	bool is_read = file_read(elf->file, start, name, usual) &&
		       (memchr(name, '\0', usual) || file_read(elf->file, start, name, length));

	name[is_read ? length : 0] = '\0';
}
