// The contents of a section, whether plain or compressed with zlib or zstd.
#pragma once

#include "collector/binary/elf.h"

struct section_contents {
	uint64_t size;                // Once decompressed.
	uint64_t offset, stored_size; // In the file.
	uint32_t compression;         // An ELFCOMPRESS value, or 0.
};

// Fails if the section lies outside its file, or claims to shrink more than real data does.
bool section_locate(const struct elf *elf, const Elf64_Shdr *section,
		    struct section_contents *contents);
bool section_read(const struct elf *elf, const struct section_contents *contents, void *bytes);

// The whole section and a zero byte, to be freed. NULL if `section` is NULL, is damaged or is
// larger than ELF_TABLE_MAX.
void *section_load(const struct elf *elf, const Elf64_Shdr *section, size_t *size);
