#include "collector/binary/section.h"

#include <endian.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
	COMPRESSION_ZSTD = 2,       // ELFCOMPRESS_ZSTD, which older C libraries lack.
	ADVICE_POPULATE_WRITE = 23, // MADV_POPULATE_WRITE, likewise.
	PREPARED_SIZE_MIN = 128 << 10,
	MAX_RATIO = 64,
	ANY_RATIO_SIZE = 4 << 20,
};

static size_t read_compression_header(const struct elf *elf, const Elf64_Shdr *section,
				      struct section_contents *contents)
{
	union {
		Elf64_Chdr wide;
		Elf32_Chdr narrow;
		char legacy[12]; // "ZLIB" and a big-endian size.
	} header;

	if (!file_read(elf->file, section->sh_offset, &header, sizeof(header)))
		return 0;
	if (!(section->sh_flags & SHF_COMPRESSED)) {
		memcpy(&contents->size, header.legacy + 4, sizeof(contents->size));
		contents->size = be64toh(contents->size);
		contents->compression = ELFCOMPRESS_ZLIB;
		return sizeof(header.legacy);
	}
	contents->size = elf->is_32_bit ? header.narrow.ch_size : header.wide.ch_size;
	contents->compression = header.wide.ch_type;
	return elf->is_32_bit ? sizeof(header.narrow) : sizeof(header.wide);
}

bool section_locate(const struct elf *elf, const Elf64_Shdr *section,
		    struct section_contents *contents)
{
	uint64_t limit = file_size(elf->file);

	*contents = (struct section_contents){ .size = section->sh_size,
					       .offset = section->sh_offset,
					       .stored_size = section->sh_size };
	if (section->sh_offset > limit || section->sh_size > limit - section->sh_offset)
		return false;
	if (!(section->sh_flags & SHF_COMPRESSED) &&
	    strncmp(elf_section_name(elf, section), ".zdebug", 7) != 0)
		return true;
	size_t header_size = read_compression_header(elf, section, contents);

	if (!header_size || header_size > section->sh_size || !contents->compression)
		return false;
	contents->offset += header_size;
	contents->stored_size -= header_size;
	return contents->size <= ANY_RATIO_SIZE ||
	       contents->size / MAX_RATIO <= contents->stored_size;
}

static bool expand(const struct section_contents *contents, const void *stored, void *bytes)
{
	if (contents->compression == COMPRESSION_ZSTD)
		return ZSTD_decompress(bytes, contents->size, stored, contents->stored_size) ==
		       contents->size;
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool is_whole = inflater && contents->compression == ELFCOMPRESS_ZLIB &&
			libdeflate_zlib_decompress(inflater, stored, contents->stored_size, bytes,
						   contents->size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(inflater);
	return is_whole;
}

// One call costs less than a fault for each page. Older kernels refuse it, which does no harm.
static void prepare_pages(void *bytes, size_t size)
{
	size_t skipped = (uintptr_t)bytes % (size_t)getpagesize();

	if (size >= PREPARED_SIZE_MIN)
		madvise((char *)bytes - skipped, skipped + size, ADVICE_POPULATE_WRITE);
}

bool section_read(const struct elf *elf, const struct section_contents *contents, void *bytes)
{
	if (!contents->compression)
		return file_read(elf->file, contents->offset, bytes, contents->size);
	// Compression adds little to anything, so the limits on `size` bound this memory too.
	if (contents->stored_size > contents->size + ANY_RATIO_SIZE)
		return false;
	void *stored = xreallocarray(NULL, contents->stored_size + 1, 1);

	prepare_pages(stored, contents->stored_size);
	prepare_pages(bytes, contents->size);
	bool is_read = file_read(elf->file, contents->offset, stored, contents->stored_size) &&
		       expand(contents, stored, bytes);

	free(stored);
	return is_read;
}

void *section_load(const struct elf *elf, const Elf64_Shdr *section, size_t *size)
{
	struct section_contents contents;

	if (!section || !section_locate(elf, section, &contents) || contents.size > ELF_TABLE_MAX)
		return NULL;
	void *bytes = xcalloc(contents.size + 1, 1);

	if (!section_read(elf, &contents, bytes)) {
		free(bytes);
		return NULL;
	}
	*size = contents.size;
	return bytes;
}
