#include "collector/symbols/debug_file.h"

#include "collector/binary/cursor.h"
#include "collector/binary/section.h"

#include <libdeflate.h>
#include <limits.h>
#include <lzma.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_CHECKSUMMED_SIZE (UINT64_C(2) << 30)
#define XZ_STEP ((size_t)64 << 10)

struct debug_identity {
	const char *build_id; // If "", the checksum decides.
	uint32_t checksum;
};

static bool has_checksum(struct file *file, uint32_t checksum)
{
	uint64_t size = file_size(file);
	uint8_t chunk[32 << 10];
	uint32_t sum = 0;

	for (uint64_t done = 0; done < size; done += sizeof(chunk)) {
		size_t count = size - done < sizeof(chunk) ? size - done : sizeof(chunk);

		if (size > MAX_CHECKSUMMED_SIZE || !file_read(file, done, chunk, count))
			return false;
		sum = libdeflate_crc32(sum, chunk, count);
	}
	return sum == checksum;
}

struct elf *debug_file_open(const struct root *root, const char *path)
{
	int fd = root_open(root, path);
	struct file *file = fd < 0 ? NULL : file_from_fd(fd, root, path);
	const char *problem;

	return file ? elf_open(file, &problem) : NULL;
}

// Takes `path`, and does nothing else if a file was found already.
static void try_path(struct debug_file *found, const struct root *root, char *path,
		     struct debug_identity identity)
{
	struct elf *elf = found->elf ? NULL : debug_file_open(root, path);

	if (elf &&
	    (elf_section_named(elf, ".debug_info") || elf_section_named(elf, ".debug_str") ||
	     elf_section_of_type(elf, SHT_SYMTAB)) &&
	    (identity.build_id[0] ? !strcmp(elf->build_id, identity.build_id)
				  : has_checksum(elf->file, identity.checksum))) {
		*found = (struct debug_file){ .elf = elf, .root = root, .path = path };
		return;
	}
	elf_close(elf);
	free(path);
}

static void try_build_id(struct debug_file *found, const struct root *root, const char *id)
{
	if (id[0])
		try_path(found, root,
			 xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2),
			 (struct debug_identity){ .build_id = id });
}

static int directory_length(const char *path)
{
	return (int)(basename(path) - path);
}

// A link section holds a file name and then what identifies the file. Returns the name, to be
// freed.
static char *read_link(const struct elf *elf, const char *section_name, struct cursor *rest)
{
	const Elf64_Shdr *section = elf_section_named(elf, section_name);
	size_t size;
	char *link =
		section && section->sh_size < PATH_MAX ? section_load(elf, section, &size) : NULL;

	if (link) {
		*rest = cursor_over(link, size);
		cursor_string(rest);
	}
	return link;
}

static void try_link(struct debug_file *found, const struct binary *binary)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_DIRECTORY, "" } };
	const char *path = binary_path(binary);
	struct cursor rest;
	char *name = read_link(binary_elf(binary), ".gnu_debuglink", &rest);

	if (!name)
		return;
	cursor_skip(&rest, cursor_left(&rest) % 4);
	struct debug_identity identity = { binary_build_id(binary),
					   (uint32_t)cursor_unsigned(&rest, 4) };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		bool is_the_binary = !i && !strcmp(name, basename(path));

		if (!is_the_binary)
			try_path(found, binary_root(binary),
				 xasprintf("%s%.*s%s%s", places[i][0], directory_length(path), path,
					   places[i][1], basename(name)),
				 identity);
	}
	free(name);
}

// Returns NULL if the bytes are damaged, or stand for more than a table may take.
static struct file *decompress_xz(const uint8_t *bytes, size_t size)
{
	lzma_stream stream = { .next_in = bytes, .avail_in = size };
	lzma_ret status = lzma_stream_decoder(&stream, ELF_TABLE_MAX, 0);
	VEC(uint8_t) plain = { 0 };

	while (status == LZMA_OK && plain.count < ELF_TABLE_MAX) {
		vec_reserve(&plain, XZ_STEP);
		stream.next_out = plain.items + plain.count;
		stream.avail_out = XZ_STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		plain.count = stream.total_out;
	}
	lzma_end(&stream);
	if (status == LZMA_STREAM_END)
		return file_from_bytes(plain.items, plain.count);
	vec_free(&plain);
	return NULL;
}

static void try_embedded(struct debug_file *found, struct binary *binary)
{
	const Elf64_Shdr *section = elf_section_named(binary_elf(binary), ".gnu_debugdata");
	const char *problem;
	size_t size;

	if (found->elf || !section)
		return;
	uint8_t *bytes = section_load(binary_elf(binary), section, &size);
	struct file *file = bytes ? decompress_xz(bytes, size) : NULL;

	*found = (struct debug_file){ .elf = file ? elf_open(file, &problem) : NULL,
				      .is_embedded = true };
	if (!found->elf)
		binary_report(binary, "its compressed symbols (.gnu_debugdata) are damaged");
	free(bytes);
}

struct debug_file debug_file_find(struct binary *binary)
{
	struct debug_file found = { 0 };

	if (binary_root(binary)) {
		try_build_id(&found, binary_root(binary), binary_build_id(binary));
		try_link(&found, binary);
	}
	try_build_id(&found, NULL, binary_build_id(binary));
	try_embedded(&found, binary);
	return found;
}

struct debug_file debug_file_find_shared(const struct debug_file *user)
{
	char build_id[2 * BUILD_ID_MAX + 1];
	struct debug_file found = { 0 };
	struct cursor rest;
	char *name = read_link(user->elf, ".gnu_debugaltlink", &rest);

	if (!name)
		return found;
	format_build_id(build_id, rest.at, cursor_left(&rest));
	if (build_id[0] && user->path)
		try_path(&found, user->root,
			 xasprintf("%.*s%s", name[0] == '/' ? 0 : directory_length(user->path),
				   user->path, name),
			 (struct debug_identity){ .build_id = build_id });
	try_build_id(&found, user->root, build_id);
	try_build_id(&found, NULL, build_id);
	free(name);
	return found;
}

void debug_file_close(struct debug_file *file)
{
	elf_close(file->elf);
	free(file->path);
	*file = (struct debug_file){ 0 };
}
