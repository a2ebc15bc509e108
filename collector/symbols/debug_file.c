#include "collector/symbols/debug_file.h"

#include "collector/binary/cursor.h"
#include "collector/binary/section.h"

#include <limits.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_CHECKSUMMED_SIZE (UINT64_C(2) << 30)

struct identity {
	const char *build_id; // If "", the checksum decides.
	uint32_t checksum;
};

static bool has_checksum(struct file *file, uint32_t checksum)
{
	uint64_t size = file_size(file);
	uint8_t chunk[32 << 10];
	uLong sum = 0;

	for (uint64_t done = 0; done < size; done += sizeof(chunk)) {
		size_t count = size - done < sizeof(chunk) ? size - done : sizeof(chunk);

		if (size > MAX_CHECKSUMMED_SIZE || !file_read(file, done, chunk, count))
			return false;
		sum = crc32(sum, chunk, (uInt)count);
	}
	return sum == checksum;
}

// Takes `path`, and does nothing else if a file was found already.
static void try_path(struct debug_file *found, const struct root *root, char *path,
		     struct identity identity)
{
	int fd = found->elf ? -1 : root_open(root, path);
	struct file *file = fd < 0 ? NULL : file_from_fd(fd, root, path);
	const char *problem;
	struct elf *elf = file ? elf_open(file, &problem) : NULL;

	if (elf &&
	    (elf_section_named(elf, ".debug_info") || elf_section_named(elf, ".debug_str") ||
	     elf_section_of_type(elf, SHT_SYMTAB)) &&
	    (identity.build_id[0] ? !strcmp(elf->build_id, identity.build_id)
				  : has_checksum(file, identity.checksum))) {
		*found = (struct debug_file){ elf, root, path };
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
			 (struct identity){ .build_id = id });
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
	struct identity identity = { binary_build_id(binary), (uint32_t)cursor_unsigned(&rest, 4) };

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

struct debug_file debug_file_find(const struct binary *binary)
{
	struct debug_file found = { 0 };

	if (binary_root(binary)) {
		try_build_id(&found, binary_root(binary), binary_build_id(binary));
		try_link(&found, binary);
	}
	try_build_id(&found, NULL, binary_build_id(binary));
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
			 (struct identity){ .build_id = build_id });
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
