#include "collector/store/filing.h"

#include "common/base/chance.h"
#include "common/base/clock.h"
#include "common/profile/read/read.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ORPHANS_MAX 64 // At a time, so that our own file is not kept waiting.

static int make_room(const struct filing *filing, uint64_t bytes, uint64_t files)
{
	return filing->folder ? folder_make_room(filing->folder, bytes, files, filing->news) : 0;
}

static void note_change(const struct filing *filing)
{
	if (filing->folder)
		folder_note_change(filing->folder);
}

static int write_at(const struct filing *filing, int fd, struct bytes bytes, uint64_t offset)
{
	for (size_t done = 0; done < bytes.size;) {
		struct loop_request request = { 0 };

		loop_write(filing->loop, &request, fd, bytes.data + done, bytes.size - done,
			   offset + done);
		while (!loop_take(&request))
			loop_wait(filing->loop, clock_now() + SECOND);
		if (request.result <= 0)
			return request.result ?: -EIO;
		done += request.result;
	}
	return filing->folder && fdatasync(fd) ? -errno : 0;
}

// Returns a locked descriptor of the new file, or a negative errno.
static int put_whole(const struct filing *filing, const char *path, struct bytes bytes)
{
	char *temporary =
		xasprintf("%.*s" TEMPORARY_NAME, (int)(basename(path) - path), path, chance());
	// Names and command lines are nobody else's business.
	int fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int err = fd < 0 ? -errno : 0;

	if (!err) {
		flock(fd, LOCK_EX | LOCK_NB);
		err = write_at(filing, fd, bytes, 0) ?: (rename(temporary, path) ? -errno : 0);
		note_change(filing);
	}
	if (err && fd >= 0) {
		unlink(temporary);
		close(fd);
	}
	free(temporary);
	return err ?: fd;
}

static bool is_in_place(const struct journal_file *journal)
{
	struct stat ours, named;

	return journal->fd >= 0 && !fstat(journal->fd, &ours) && !lstat(journal->path, &named) &&
	       ours.st_dev == named.st_dev && ours.st_ino == named.st_ino;
}

static int replace(const struct filing *filing, struct journal_file *journal, struct bytes bytes)
{
	int fd = make_room(filing, bytes.size, 0) ?: put_whole(filing, journal->path, bytes);

	if (fd < 0)
		return fd;
	if (journal->fd >= 0)
		close(journal->fd);
	journal->fd = fd;
	journal->size = bytes.size;
	return 0;
}

// A file that has lost its name can still be read through its descriptor.
static int put_back(const struct filing *filing, struct journal_file *journal)
{
	struct bytes bytes = { xreallocarray(NULL, journal->size, 1), journal->size };
	int err = pread(journal->fd, bytes.data, bytes.size, 0) == (ssize_t)bytes.size
			  ? replace(filing, journal, bytes)
			  : -EIO;

	free(bytes.data);
	return err;
}

int filing_append(const struct filing *filing, struct journal_file *journal, struct bytes frames)
{
	if (journal->fd < 0)
		return replace(filing, journal, frames);
	int err = !filing->folder || is_in_place(journal) ? 0 : put_back(filing, journal);

	err = err ?: make_room(filing, frames.size, 0);
	err = err ?: write_at(filing, journal->fd, frames, journal->size);
	if (!err)
		journal->size += frames.size;
	else if (ftruncate(journal->fd, (off_t)journal->size))
		return -errno;
	return err;
}

static void remove_journal(const struct filing *filing, struct journal_file *journal)
{
	unlink(journal->path);
	close(journal->fd);
	journal->fd = -1;
	journal->size = 0;
	note_change(filing);
}

int filing_finish(const struct filing *filing, struct journal_file *journal, const char *path,
		  struct bytes profile)
{
	make_room(filing, 0, 1);
	int err = replace(filing, journal, profile);

	// With no room for both, the finished file takes the journal's.
	if ((err == -ENOSPC || err == -EDQUOT || err == -EFBIG) && journal->fd >= 0 &&
	    journal->size >= profile.size) {
		remove_journal(filing, journal);
		err = replace(filing, journal, profile);
	}
	if (err || rename(journal->path, path))
		return err ?: -errno;
	note_change(filing);
	news_post(filing->news, NEWS_FINISHED, xstrdup(path));
	return 0;
}

static struct profile *read_orphan(int fd)
{
	struct read_result result = { 0 };
	struct error ignored;
	struct bytes bytes;

	if (profile_load_bytes(fd, &bytes, &ignored))
		return NULL;
	profile_read(bytes, &(struct read_options){ .keep_timeline = true }, &result, &ignored);
	free(bytes.data);
	return result.profile;
}

// One that cannot be read, or rewritten, keeps its bytes. It is still given a finished file's name,
// so that retention gets to it.
static void finish_orphan(const struct filing *filing, int fd, struct period period)
{
	struct journal_file journal = { .path = folder_file_path(filing->folder, period),
					.fd = fd };
	struct profile *profile = read_orphan(fd);
	struct bytes bytes = { 0 };

	period.end = period.start;
	if (profile) {
		profile_add_note(profile, "The collector was killed, so the last second or two of "
					  "this period are missing.");
		period.end = profile->end > period.start ? profile->end : period.start;
		bytes = store_encode(profile);
	}
	char *path = folder_file_path(filing->folder, period);

	if ((!profile || filing_finish(filing, &journal, path, bytes)) &&
	    !rename(journal.path, path))
		note_change(filing);
	close(journal.fd);
	profile_destroy(profile);
	free(bytes.data);
	free(journal.path);
	free(path);
}

void filing_tidy(const struct filing *filing)
{
	struct period period;

	for (int i = 0, fd;
	     i < ORPHANS_MAX && (fd = folder_take_orphan(filing->folder, &period)) >= 0; i++)
		finish_orphan(filing, fd, period);
	make_room(filing, 0, 0);
}
