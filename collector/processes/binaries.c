#include "collector/processes/binaries.h"

#include "collector/processes/procfs.h"
#include "common/base/table.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

#define CACHE_MIN 256 // Binaries that no process maps any more are kept until there are this many.
#define DELETED " (deleted)"

struct binaries {
	struct table by_identity;
	size_t trim_at;
	int root;
	struct binary *vdso, *vdso_32, *generated, *unreadable;
};

struct binaries *binaries_create(void)
{
	struct binaries *binaries = xcalloc(1, sizeof(*binaries));

	binaries->trim_at = CACHE_MIN;
	binaries->root = -1;
	binaries->vdso = binary_from_vdso();
	binaries->vdso_32 = binary_opaque("[vdso]", NULL);
	binaries->generated = binary_opaque("[generated code]", NULL);
	return binaries;
}

void binaries_destroy(struct binaries *binaries)
{
	if (!binaries)
		return;
	table_each(slot, &binaries->by_identity)
		binary_unref(slot->pointer);
	table_free(&binaries->by_identity);
	binary_unref(binaries->vdso);
	binary_unref(binaries->vdso_32);
	binary_unref(binaries->generated);
	binary_unref(binaries->unreadable);
	if (binaries->root >= 0)
		close(binaries->root);
	free(binaries);
}

void binaries_set_root(struct binaries *binaries, int pid)
{
	if (binaries->root < 0)
		binaries->root = procfs_open(pid, 0, "root", O_PATH | O_DIRECTORY);
}

// Takes a handle that opened nothing yet (O_PATH), so a FIFO or a device is never really opened.
static int open_if_mapped_file(int handle, const struct mapping *mapping)
{
	struct stat status;
	char path[32];
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	// Not the device too: on overlayfs and btrfs the mapping and the file disagree about it.
	if (!fstat(handle, &status) && S_ISREG(status.st_mode) && status.st_ino == mapping->inode)
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(handle);
	return fd;
}

static int open_in_root(int root, const char *path, const struct mapping *mapping)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	if (root < 0)
		return -1;
	return open_if_mapped_file((int)syscall(SYS_openat2, root, path, &how, sizeof(how)),
				   mapping);
}

static struct binary *open_binary(const struct binaries *binaries, int tid, const char *path,
				  const struct mapping *mapping)
{
	int own_root = procfs_open(tid, 0, "root", O_PATH | O_DIRECTORY), root = own_root;
	int fd = open_in_root(root, path, mapping);
	char link[64];

	if (fd < 0) {
		root = binaries->root;
		fd = open_in_root(root, path, mapping);
	}
	// These two lead to a file that has lost its name. The first is for root alone.
	snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	if (fd < 0)
		fd = open_if_mapped_file(procfs_open(tid, 0, link, O_PATH), mapping);
	if (fd < 0)
		fd = open_if_mapped_file(procfs_open(tid, 0, "exe", O_PATH), mapping);
	struct binary *binary = fd < 0 ? NULL : binary_from_file(fd, path, root);

	if (own_root >= 0)
		close(own_root);
	return binary;
}

static void trim(struct binaries *binaries)
{
	struct table kept = { 0 };

	table_each(slot, &binaries->by_identity) {
		if (binary_is_unshared(slot->pointer))
			binary_unref(slot->pointer);
		else
			table_put_pointer(&kept, slot->key, slot->pointer);
	}
	table_free(&binaries->by_identity);
	binaries->by_identity = kept;
	binaries->trim_at = kept.count + CACHE_MIN;
}

static struct binary *find_file(struct binaries *binaries, int tid, const char *path,
				const struct mapping *mapping)
{
	uint64_t key =
		XXH3_64bits_withSeed(path, strlen(path), mapping->device << 40 ^ mapping->inode);
	struct binary *binary = table_get_pointer(&binaries->by_identity, key);

	if (binary && !binary_is_stale(binary))
		return binary;
	binary_unref(binary);
	table_remove(&binaries->by_identity, key);
	if (binaries->by_identity.count >= binaries->trim_at)
		trim(binaries);
	binary = open_binary(binaries, tid, path, mapping);
	if (binary) {
		table_put_pointer(&binaries->by_identity, key, binary);
		return binary;
	}
	// Not cached: the next process to map it may still be there to ask.
	binary_unref(binaries->unreadable);
	binaries->unreadable = binary_opaque(path, "it was gone or unreadable when first seen");
	return binaries->unreadable;
}

struct binary *binaries_find(struct binaries *binaries, int tid, const struct mapping *mapping)
{
	size_t length = strlen(mapping->path);

	if (!strcmp(mapping->path, "[vdso]"))
		return mapping->start > UINT32_MAX ? binaries->vdso : binaries->vdso_32;
	if (!mapping->inode || mapping->path[0] != '/')
		return binaries->generated;
	char *path = xstrdup(mapping->path);

	if (length > strlen(DELETED) && !strcmp(path + length - strlen(DELETED), DELETED))
		path[length - strlen(DELETED)] = '\0';
	struct binary *binary = find_file(binaries, tid, path, mapping);

	free(path);
	return binary;
}
