#include "tools/push/marks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static const char *const words[] = {
	[MARK_UNSENT] = "unsent ", [MARK_REFUSED] = "refused ", [MARK_SENT] = "sent "
};

// Others may be able to write to the folder, so no link in it is followed.
static int open_marks(const struct target *target, const char *path, bool makes)
{
	char *folder = xasprintf("%.*s.pushed-%08x", (int)(basename(path) - path), path,
				 (uint32_t)XXH3_64bits(target->address, strlen(target->address)));

	if (makes)
		mkdir(folder, 0777);
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	fd = fd < 0 ? -errno : fd;
	free(folder);
	return fd;
}

static int open_mark(const struct target *target, const char *path, int flags)
{
	int marks = open_marks(target, path, flags & O_CREAT);

	if (marks < 0)
		return marks;
	if (flags & O_CREAT)
		unlinkat(marks, basename(path), 0);
	int fd = openat(marks, basename(path), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);

	fd = fd < 0 ? -errno : fd;
	close(marks);
	return fd;
}

struct mark mark_read(const struct target *target, const char *path)
{
	int fd = open_mark(target, path, O_RDONLY);
	struct mark mark = { 0 };
	char text[48] = "";

	if (fd < 0)
		return mark;
	bool is_read = read(fd, text, sizeof(text) - 1) > 0;

	close(fd);
	for (enum mark_state state = 0; is_read && state < ARRAY_SIZE(words); state++)
		if (!strncmp(text, words[state], strlen(words[state])))
			mark = (struct mark){ state,
					      strtoul(text + strlen(words[state]), NULL, 10) };
	return mark;
}

void mark_remove(const struct target *target, const char *path)
{
	int marks = open_marks(target, path, false);

	if (marks >= 0) {
		unlinkat(marks, basename(path), 0);
		close(marks);
	}
}

int mark_write(const struct target *target, const char *path, const struct parcel *parcel,
	       const struct receipt *receipt, struct error *error)
{
	enum mark_state state = !receipt_is_final(receipt)         ? MARK_UNSENT
				: receipt->verdict == PUSH_REFUSED ? MARK_REFUSED
								   : MARK_SENT;

	if (state == MARK_UNSENT && !parcel->parts_sent)
		return 0;
	int fd = open_mark(target, path, O_WRONLY | O_CREAT | O_EXCL);
	int code = fd < 0                                                         ? -fd
		   : dprintf(fd, "%s%zu\n", words[state], parcel->parts_sent) < 0 ? errno
										  : 0;

	if (fd >= 0)
		close(fd);
	if (!code)
		return 0;
	return fail(error, code,
		    "cannot note in %.*s what has been pushed: %s; it may be sent twice",
		    (int)(basename(path) - path), path, strerror(code));
}

void marks_sweep(const struct target *target, const char *folder)
{
	char *inside = xasprintf("%s/", folder);
	int fd = open_marks(target, inside, false);
	DIR *marks = fd < 0 ? NULL : fdopendir(fd);
	struct period period;

	for (struct dirent *mark; marks && (mark = readdir(marks));) {
		char *path = xasprintf("%s%s", inside, mark->d_name);

		if (period_parse(mark->d_name, &period) && access(path, F_OK) && errno == ENOENT)
			unlinkat(fd, mark->d_name, 0);
		free(path);
	}
	if (marks)
		closedir(marks);
	free(inside);
}

int claim_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (!flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
		return fd;
	close(fd);
	return -EWOULDBLOCK;
}
