#include "collector/store/disk.h"

#include "collector/store/filing.h"
#include "common/base/chance.h"
#include "common/base/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#define PATIENCE (5 * SECOND) // For one answer from the disk.
#define RETRY_GAP SECOND
#define FILE_WEIGHT 1024 // What a waiting file takes beside its bytes.
#define JOURNAL_MAX (DISK_BACKLOG_MAX / 2)
#define JOURNALS_IN_BUDGET 4

struct disk_file {
	struct disk *disk;

	// Under the disk's lock.
	TAILQ_ENTRY(disk_file) link;
	VEC(uint8_t) frames; // Not written yet. The thread borrows them while it tries.
	bool has_gap;        // Frames were dropped, so no later ones are of any use.
	bool is_complete;
	struct bytes whole;
	uint64_t samples, samples_written, told;
	struct period period;
	uint64_t journal_total;

	// The thread's own.
	struct journal_file journal;
	char *path;
	bool is_period;
};

struct disk {
	pthread_t thread;
	struct folder *folder;
	struct news news;
	_Atomic bool wants_rotation;

	pthread_mutex_t lock; // Guards the rest.
	pthread_cond_t changed;
	TAILQ_HEAD(, disk_file) files; // Oldest first.
	const struct disk_file *in_hand;
	int64_t busy_since;     // Zero while the thread is not waiting for the disk.
	size_t backlog;         // Of complete files.
	uint64_t dropped, told; // Samples, and those of them that a file reports as lost.
	uint32_t next_id;
	bool has_work, is_troubled, is_stopping, has_stopped;
};

static void wait_for_change(struct disk *disk, int64_t deadline)
{
	pthread_cond_clockwait(&disk->changed, &disk->lock, CLOCK_MONOTONIC,
			       &(struct timespec){ deadline / SECOND, deadline % SECOND });
}

static void announce_work(struct disk *disk)
{
	disk->has_work = true;
	pthread_cond_broadcast(&disk->changed);
}

// Samples that are not on disk by now are dropped.
static void release(struct disk *disk, struct disk_file *file)
{
	disk->dropped += file->samples - file->samples_written;
	disk->told -= file->samples_written ? 0 : file->told;
	disk->backlog -= file->whole.size + FILE_WEIGHT;
	TAILQ_REMOVE(&disk->files, file, link);
	vec_free(&file->frames);
	free(file->whole.data);
	free(file->journal.path);
	free(file->path);
	free(file);
}

// One that has a journal open stays, since even closing that could hang.
static void trim_backlog(struct disk *disk, const struct disk_file *newest)
{
	struct disk_file *file = TAILQ_FIRST(&disk->files);

	for (struct disk_file *next; file && disk->backlog > DISK_BACKLOG_MAX; file = next) {
		next = TAILQ_NEXT(file, link);
		if (file != newest && file != disk->in_hand && file->is_complete &&
		    file->journal.fd < 0)
			release(disk, file);
	}
}

static void warn_once(struct disk *disk, const char *path, const char *cause)
{
	if (!disk->is_troubled)
		news_post(&disk->news, NEWS_WARNING,
			  xasprintf("cannot write to %s: %s; the recording goes on, and what does "
				    "not fit in memory meanwhile is dropped and counted",
				    path, cause));
	disk->is_troubled = true;
}

static void warn_of_failure(struct disk *disk, const struct disk_file *file, int err)
{
	if (file->is_period)
		warn_once(disk, folder_path(disk->folder),
			  err == -EFBIG && folder_limits(disk->folder).size
				  ? "--keep-size leaves no room for even the open file"
				  : strerror(-err));
	else if (file->is_complete)
		news_post(&disk->news, NEWS_WARNING,
			  xasprintf("cannot write %s: %s", file->path, strerror(-err)));
}

// Returns with the lock held, as it was called, but does not hold it while it waits for the disk.
static int write_out(struct disk *disk, struct filing *filing, struct disk_file *file,
		     struct bytes bytes)
{
	struct period period = file->period, open = { period.start, PERIOD_OPEN, period.id };
	bool is_whole = file->is_complete;

	disk->in_hand = file;
	disk->busy_since = clock_now();
	pthread_mutex_unlock(&disk->lock);
	filing->folder = file->is_period ? disk->folder : NULL;
	if (file->is_period && !file->journal.path)
		file->journal.path = folder_file_path(disk->folder, open);
	if (file->is_period && is_whole && !file->path)
		file->path = folder_file_path(disk->folder, period);
	int err = filing->folder ? folder_enter(filing->folder) : 0;
	bool has_entered = filing->folder && !err;

	if (!err && !is_whole)
		err = filing_append(filing, &file->journal, bytes);
	else if (!err && file->path)
		err = filing_finish(filing, &file->journal, file->path, bytes);
	// A journal that is let go of unfinished is an orphan like any other.
	if (is_whole && (!err || err == -EFBIG || !file->is_period) && file->journal.fd >= 0) {
		close(file->journal.fd);
		file->journal.fd = -1;
	}
	if (has_entered) {
		filing_tidy(filing);
		folder_leave(filing->folder);
	}
	pthread_mutex_lock(&disk->lock);
	disk->in_hand = NULL;
	disk->busy_since = 0;
	return err;
}

static void write_frames(struct disk *disk, struct filing *filing, struct disk_file *file)
{
	struct bytes frames = { xreallocarray(NULL, file->frames.count, 1), file->frames.count };
	uint64_t samples = file->samples;

	memcpy(frames.data, file->frames.items, frames.size);
	int err = write_out(disk, filing, file, frames);

	free(frames.data);
	if (err && file->is_period)
		warn_of_failure(disk, file, err);
	if (err)
		return;
	file->samples_written = samples;
	if (file->frames.count) {
		file->frames.count -= frames.size;
		memmove(file->frames.items, file->frames.items + frames.size, file->frames.count);
	}
}

// Returns whether the file is done with, for better or worse.
static bool write_whole(struct disk *disk, struct filing *filing, struct disk_file *file)
{
	int err = write_out(disk, filing, file, file->whole);

	if (err) {
		warn_of_failure(disk, file, err);
		if (!file->journal.size)
			file->samples_written = 0;
		return !file->is_period || err == -EFBIG;
	}
	if (disk->is_troubled && file->is_period)
		news_post(&disk->news, NEWS_WARNING,
			  xasprintf("writing to %s again; %" PRIu64 " samples dropped so far",
				    folder_path(disk->folder), disk->dropped));
	disk->is_troubled = false;
	file->samples_written = file->samples;
	file->told = 0;
	return true;
}

// Returns whether something has to be tried again.
static bool write_files(struct disk *disk, struct filing *filing)
{
	for (struct disk_file *file = TAILQ_FIRST(&disk->files), *next; file; file = next) {
		bool is_complete = file->is_complete;

		if (is_complete && !write_whole(disk, filing, file))
			return true;
		if (!is_complete && file->frames.count)
			write_frames(disk, filing, file);
		next = TAILQ_NEXT(file, link);
		if (is_complete)
			release(disk, file);
	}
	return false;
}

// Files also grow old while the recording is paused.
static void tidy(struct disk *disk, struct filing *filing)
{
	disk->busy_since = clock_now();
	pthread_mutex_unlock(&disk->lock);
	filing->folder = disk->folder;
	if (!folder_enter(disk->folder)) {
		filing_tidy(filing);
		folder_leave(disk->folder);
	}
	pthread_mutex_lock(&disk->lock);
	disk->busy_since = 0;
}

static void *run(void *argument)
{
	struct disk *disk = argument;
	struct filing filing = { .loop = loop_create(), .news = &disk->news };

	pthread_mutex_lock(&disk->lock);
	for (bool is_last = false; !is_last;) {
		is_last = disk->is_stopping;
		disk->has_work = false;
		if (disk->folder && TAILQ_EMPTY(&disk->files) && !is_last)
			tidy(disk, &filing);
		bool must_retry = write_files(disk, &filing);
		bool has_ages = disk->folder && folder_limits(disk->folder).age;

		if (!disk->has_work && !is_last)
			wait_for_change(
				disk,
				clock_now() + (must_retry || has_ages ? RETRY_GAP : 3600 * SECOND));
	}
	disk->has_stopped = true;
	pthread_cond_broadcast(&disk->changed);
	pthread_mutex_unlock(&disk->lock);
	loop_destroy(filing.loop);
	return NULL;
}

int disk_start(struct folder *folder, struct disk **ret, struct error *error)
{
	struct disk *disk = xcalloc(1, sizeof(*disk));

	*disk = (struct disk){ .folder = folder,
			       .news = NEWS_EMPTY,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .changed = PTHREAD_COND_INITIALIZER,
			       .next_id = chance() };
	TAILQ_INIT(&disk->files);
	int code = pthread_create(&disk->thread, NULL, run, disk);

	if (code) {
		folder_destroy(folder);
		free(disk);
		return fail(error, code, "cannot start a thread: %s; check 'ulimit -u'",
			    strerror(code));
	}
	pthread_setname_np(disk->thread, "disk");
	*ret = disk;
	return 0;
}

static bool is_hung(struct disk *disk)
{
	if (!disk->busy_since || clock_now() - disk->busy_since < PATIENCE)
		return false;
	warn_once(disk, disk->folder ? folder_path(disk->folder) : "the disk",
		  "it does not answer");
	return true;
}

void disk_stop(struct disk *disk)
{
	struct disk_file *file;

	if (!disk)
		return;
	pthread_mutex_lock(&disk->lock);
	disk->is_stopping = true;
	announce_work(disk);
	while (!disk->has_stopped && !is_hung(disk))
		wait_for_change(disk, clock_now() + PATIENCE / 50);
	TAILQ_FOREACH(file, &disk->files, link)
	{
		disk->dropped += file->samples - file->samples_written;
		file->samples = file->samples_written;
	}
	pthread_mutex_unlock(&disk->lock);
}

void disk_destroy(struct disk *disk)
{
	if (!disk)
		return;
	disk_stop(disk);
	pthread_mutex_lock(&disk->lock);
	bool has_stopped = disk->has_stopped;

	pthread_mutex_unlock(&disk->lock);
	if (!has_stopped)
		return; // Its thread may yet wake up, and ends with the process.
	pthread_join(disk->thread, NULL);
	for (struct disk_file *file = TAILQ_FIRST(&disk->files), *next; file; file = next) {
		next = TAILQ_NEXT(file, link);
		if (file->journal.fd >= 0)
			close(file->journal.fd);
		release(disk, file);
	}
	folder_destroy(disk->folder);
	news_free(&disk->news);
	free(disk);
}

bool disk_take_news(struct disk *disk, struct news_item *ret)
{
	pthread_mutex_lock(&disk->lock);
	is_hung(disk);
	pthread_mutex_unlock(&disk->lock);
	return news_take(&disk->news, ret);
}

uint64_t disk_dropped(struct disk *disk)
{
	pthread_mutex_lock(&disk->lock);
	uint64_t dropped = disk->dropped;

	pthread_mutex_unlock(&disk->lock);
	return dropped;
}

bool disk_wants_rotation(struct disk *disk)
{
	return atomic_exchange(&disk->wants_rotation, false);
}

struct disk_file *disk_add_file(struct disk *disk, const char *journal_path, const char *path)
{
	struct disk_file *file = xcalloc(1, sizeof(*file));

	*file = (struct disk_file){
		.disk = disk,
		.journal = { .path = journal_path ? xstrdup(journal_path) : NULL, .fd = -1 },
		.path = path ? xstrdup(path) : NULL,
		.is_period = !journal_path,
	};
	pthread_mutex_lock(&disk->lock);
	file->period.id = disk->next_id++;
	TAILQ_INSERT_TAIL(&disk->files, file, link);
	pthread_mutex_unlock(&disk->lock);
	return file;
}

struct disk_file *disk_add_period(struct disk *disk)
{
	return disk_add_file(disk, NULL, NULL);
}

void disk_forgo(struct disk_file *file)
{
	pthread_mutex_lock(&file->disk->lock);
	file->is_period = false;
	pthread_mutex_unlock(&file->disk->lock);
}

uint64_t disk_take_losses(struct disk_file *file)
{
	struct disk *disk = file->disk;

	pthread_mutex_lock(&disk->lock);
	uint64_t losses = file->is_period ? disk->dropped - disk->told : 0;

	disk->told += losses;
	file->told += losses;
	pthread_mutex_unlock(&disk->lock);
	return losses;
}

static void describe(struct disk_file *file, const struct profile *profile)
{
	file->samples = profile->figures.samples;
	file->period.start = profile->start;
	file->period.end = profile->end;
}

static bool is_large(const struct disk_file *file, uint64_t size)
{
	uint64_t budget = folder_limits(file->disk->folder).size;

	return size > JOURNAL_MAX || (budget && size > budget / JOURNALS_IN_BUDGET);
}

void disk_append(struct disk_file *file, struct bytes frame, const struct profile *profile)
{
	struct disk *disk = file->disk;

	pthread_mutex_lock(&disk->lock);
	describe(file, profile);
	file->has_gap |= file->frames.count > JOURNAL_MAX;
	if (file->has_gap) {
		vec_free(&file->frames);
	} else {
		vec_reserve(&file->frames, frame.size);
		memcpy(file->frames.items + file->frames.count, frame.data, frame.size);
		file->frames.count += frame.size;
	}
	// Not for the first frame, or a small budget would start file after file.
	if (file->is_period && file->journal_total &&
	    is_large(file, file->journal_total + frame.size))
		disk->wants_rotation = true;
	file->journal_total += frame.size;
	announce_work(disk);
	pthread_mutex_unlock(&disk->lock);
	free(frame.data);
}

void disk_complete(struct disk_file *file, const struct profile *profile)
{
	struct disk *disk = file->disk;
	struct bytes whole =
		file->is_period || file->path ? store_encode(profile) : (struct bytes){ 0 };

	// The encoder leaves more room than most periods fill.
	whole.data = xreallocarray(whole.data, whole.size + 1, 1);
	pthread_mutex_lock(&disk->lock);
	describe(file, profile);
	vec_free(&file->frames);
	file->whole = whole;
	file->is_complete = true;
	disk->backlog += whole.size + FILE_WEIGHT;
	disk->wants_rotation = false;
	trim_backlog(disk, file);
	announce_work(disk);
	pthread_mutex_unlock(&disk->lock);
}
