#include "collector/binary/section.h"

#include <endian.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum {
	COMPRESSION_ZSTD = 2, // ELFCOMPRESS_ZSTD, which older C libraries lack.
	CHUNK_SIZE = 32 << 10,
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

// Returns how many bytes were read from `*done` on: none at the end or on failure.
static size_t read_chunk(const struct elf *elf, const struct section_contents *contents,
			 uint64_t *done, uint8_t chunk[static CHUNK_SIZE])
{
	uint64_t left = contents->stored_size - *done;
	size_t size = left < CHUNK_SIZE ? left : CHUNK_SIZE;

	if (!file_read(elf->file, contents->offset + *done, chunk, size))
		return 0;
	*done += size;
	return size;
}

static bool read_zlib(const struct elf *elf, const struct section_contents *contents, void *bytes)
{
	z_stream stream = { .next_out = bytes, .avail_out = (uInt)contents->size };
	uint8_t chunk[CHUNK_SIZE];
	uint64_t done = 0;
	int status = inflateInit(&stream);

	while (status == Z_OK) {
		if (!stream.avail_in) {
			stream.next_in = chunk;
			stream.avail_in = (uInt)read_chunk(elf, contents, &done, chunk);
		}
		status = inflate(&stream, Z_NO_FLUSH);
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END && stream.total_out == contents->size;
}

static bool read_zstd(const struct elf *elf, const struct section_contents *contents, void *bytes)
{
	ZSTD_DCtx *context = ZSTD_createDCtx();
	uint8_t chunk[CHUNK_SIZE];
	ZSTD_outBuffer out = { .dst = bytes, .size = contents->size };
	ZSTD_inBuffer in = { .src = chunk };
	uint64_t done = 0;

	while (context && out.pos < out.size) {
		size_t written = out.pos;

		if (in.pos == in.size) {
			in.size = read_chunk(elf, contents, &done, chunk);
			in.pos = 0;
		}
		if (ZSTD_isError(ZSTD_decompressStream(context, &out, &in)) ||
		    (!in.size && out.pos == written))
			break;
	}
	ZSTD_freeDCtx(context);
	return out.pos == out.size;
}

bool section_read(const struct elf *elf, const struct section_contents *contents, void *bytes)
{
	switch (contents->compression) {
	case 0:
		return file_read(elf->file, contents->offset, bytes, contents->size);
	case ELFCOMPRESS_ZLIB:
		return read_zlib(elf, contents, bytes);
	case COMPRESSION_ZSTD:
		return read_zstd(elf, contents, bytes);
	default:
		return false;
	}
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
