#include "collector/runtimes/generated/growing_file.h"

#include "common/base/clock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_SIZE (64u << 10)
#define TIME_SLACK (50 * MILLISECOND) // Files and processes are both dated by the tick.

enum claim {
	CLAIM_NONE,
	CLAIM_FOREIGN,
	CLAIM_WRITERS,
};

static int locate_folder(const struct growing_file *file, const struct writer *writer)
{
	char *path = xasprintf("%.*s.", (int)(basename(file->path) - file->path), file->path);
	int folder = root_locate(writer->root, path);

	free(path);
	return folder;
}

static enum claim claim_on(int folder, const char *name, const struct writer *writer)
{
	struct stat status;

	if (folder < 0 || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) ||
	    !S_ISREG(status.st_mode) ||
	    (double)status.st_mtim.tv_sec * SECOND + (double)status.st_mtim.tv_nsec <
		    (double)(writer->started - TIME_SLACK))
		return CLAIM_NONE;
	return status.st_uid == writer->users[0] || status.st_uid == writer->users[1]
		       ? CLAIM_WRITERS
		       : CLAIM_FOREIGN;
}

static void start_over(struct growing_file *file)
{
	file->offset = 0;
	listing_reset(&file->listing);
}

// Keeps the one that is open unless another has taken its place.
static void open_latest(struct growing_file *file, const struct writer *writer)
{
	int folder = locate_folder(file, writer);

	if (folder < 0)
		return;
	int place = openat(folder, basename(file->path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
	enum claim claim = claim_on(place, "", writer);

	close(folder);
	file->is_foreign = claim == CLAIM_FOREIGN;
	if (claim != CLAIM_WRITERS) {
		if (place >= 0)
			close(place);
		return;
	}
	if (file->fd >= 0)
		close(file->fd);
	file->fd = root_open_located(place);
	start_over(file);
}

static ssize_t read_tail(const struct growing_file *file, uint8_t *tail)
{
	size_t size = MIN(file->offset, sizeof(file->tail));

	return pread(file->fd, tail, size, (off_t)(file->offset - size));
}

static bool was_rewritten(const struct growing_file *file)
{
	size_t size = MIN(file->offset, sizeof(file->tail));
	uint8_t tail[sizeof(file->tail)];

	return read_tail(file, tail) != (ssize_t)size || memcmp(tail, file->tail, size) != 0;
}

static void read_new(struct growing_file *file)
{
	static uint8_t chunk[CHUNK_SIZE];
	uint64_t end = file->offset + GROWING_FILE_PORTION;

	for (ssize_t got = CHUNK_SIZE; got == CHUNK_SIZE && file->offset < end;) {
		got = pread(file->fd, chunk, CHUNK_SIZE, (off_t)file->offset);
		if (got <= 0)
			break;
		file->listing.now = clock_now();
		listing_feed(&file->listing, chunk, (size_t)got);
		file->offset += (uint64_t)got;
	}
	read_tail(file, file->tail);
}

void growing_file_read(struct growing_file *file, const struct writer *writer)
{
	struct stat status;

	if (file->fd >= 0 && fstat(file->fd, &status))
		return;
	if (file->fd >= 0 && was_rewritten(file))
		start_over(file);
	if (file->fd >= 0 && (uint64_t)status.st_size > file->offset)
		read_new(file);
	if (file->fd >= 0 && status.st_nlink)
		return;
	open_latest(file, writer);
	if (file->fd >= 0)
		read_new(file);
}

void growing_file_remove(const struct growing_file *file, const struct writer *writer)
{
	int folder = locate_folder(file, writer);

	if (claim_on(folder, basename(file->path), writer) == CLAIM_WRITERS)
		unlinkat(folder, basename(file->path), 0);
	if (folder >= 0)
		close(folder);
}

void growing_file_close(struct growing_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	listing_reset(&file->listing);
	free(file->path);
}
