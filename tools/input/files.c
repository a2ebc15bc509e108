#include "tools/input/files.h"

#include "common/base/clock.h"
#include "common/base/compare.h"
#include "common/base/hash.h"
#include "common/base/table.h"
#include "common/profile/origin.h"
#include "common/profile/read/container.h"
#include "common/profile/read/read.h"
#include "tools/bucket/bucket.h"
#include "tools/bucket/keys.h"
#include "tools/cli/terminal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int64_t change_time(const struct stat *status)
{
	return status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec;
}

// `seen` has the files of earlier folders, one of which may contain this one. Returns whether
// it is a profile.
static bool add_if_profile(input_files *files, const FTSENT *entry, struct table *seen)
{
	struct input_file file = { .in_folder = true };
	struct stat status = { 0 };

	file.is_period = period_parse(entry->fts_name, &file.period);
	if (!file.is_period && !is_profile_name(entry->fts_name))
		return false;
	// Opening a pipe that has a profile's name would wait for ever. A period that is gone has
	// probably just been finished.
	if (stat(entry->fts_path, &status) ? !file.is_period : !S_ISREG(status.st_mode))
		return false;
	char *real_path = file.is_period ? NULL : realpath(entry->fts_path, NULL);
	uint64_t key = real_path ? text_hash(real_path) : 0;

	free(real_path);
	if (key && table_get(seen, key))
		return true;
	table_put(seen, key, 1);
	file.path = xstrdup(entry->fts_path);
	file.changed_at = change_time(&status);
	file.size = (uint64_t)status.st_size;
	vec_push(files, file);
	return true;
}

static bool is_folder_of_perf(const char *path)
{
	char *first_part = xasprintf("%s/data.0", path);
	bool is_there = !access(first_part, F_OK);

	free(first_part);
	return is_there;
}

static int add_folder(input_files *files, char *path, struct table *seen, struct error *error)
{
	FTS *walk = fts_open((char *[]){ path, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, by_name);
	bool has_profile = false;

	if (!walk)
		return fail(error, errno, "%s: %s", path, strerror(errno));
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_level && entry->fts_name[0] == '.')
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
			print_warning("skipping %s: %s", entry->fts_path,
				      strerror(entry->fts_errno));
		else
			has_profile |= add_if_profile(files, entry, seen);
	}
	fts_close(walk);
	if (!has_profile && is_folder_of_perf(path))
		return fail(
			error, ENOTSUP,
			"%s: 'perf record --threads' wrote it; read what 'perf script' prints of it",
			path);
	if (!has_profile)
		return fail(
			error, ENOENT,
			"%s: the folder holds no profile (*.pb.zst, *.pb.gz, *.pprof, *.folded)",
			path);
	return 0;
}

static bool is_open_period(const struct input_file *file)
{
	return file->is_period && file->period.end == PERIOD_OPEN;
}

static int larger_first(const void *left, const void *right)
{
	const struct input_file *a = left, *b = right;

	return a->size != b->size ? COMPARE(b->size, a->size) : strcmp(a->path, b->path);
}

static void put_open_periods_last(input_files *files)
{
	input_files open = { 0 };
	size_t kept = 0;

	vec_each(file, files) {
		if (is_open_period(file))
			vec_push(&open, *file);
		else
			files->items[kept++] = *file;
	}
	if (open.count) {
		qsort(open.items, open.count, sizeof(*open.items), larger_first);
		memcpy(files->items + kept, open.items, open.count * sizeof(*open.items));
	}
	vec_free(&open);
}

int input_files_find(input_files *files, struct cli_operands operands, struct error *error)
{
	struct table seen = { 0 };
	int err = 0;

	for (size_t i = 0; i < operands.count && !err; i++) {
		char *path = operands.items[i];
		struct stat status = { 0 };

		if (is_bucket_url(path))
			vec_push(files, (struct input_file){ xstrdup(path), .is_bucket = true });
		else if (strcmp(path, "-") != 0 && stat(path, &status))
			err = fail(error, errno, "%s: %s", path, strerror(errno));
		else if (S_ISDIR(status.st_mode))
			err = add_folder(files, path, &seen, error);
		else
			vec_push(files,
				 (struct input_file){
					 xstrdup(path), .changed_at = change_time(&status),
					 .size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size
									 : 0 });
	}
	table_free(&seen);
	put_open_periods_last(files);
	return err;
}

void input_files_free(input_files *files)
{
	vec_each(file, files) {
		free(file->path);
		free(file->kept.data);
	}
	vec_free(files);
}

static void follow_rename(struct input_file *file)
{
	char *folder = xasprintf("%.*s", (int)(basename(file->path) - file->path), file->path);
	DIR *names = opendir(folder);
	struct period period;

	for (struct dirent *name; names && (name = readdir(names));) {
		if (!period_parse(name->d_name, &period) || !period_is_same(period, file->period))
			continue;
		free(file->path);
		file->path = xasprintf("%s%s", folder, name->d_name);
		file->period = period;
	}
	if (names)
		closedir(names);
	free(folder);
}

static int open_file(struct input_file *file)
{
	int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (descriptor >= 0 || errno != ENOENT || !is_open_period(file))
		return descriptor;
	follow_rename(file);
	return open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

static void end_for_lost_bytes(int number)
{
	static const char text[] = "ringside: a file was cut short while it was being read\n";

	(void)number;
	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
	_exit(EXIT_TROUBLE);
}

// A perf.data with stacks may be larger than memory, and most of it is never looked at.
static bool map_perf_data(int descriptor, const struct stat *status, struct bytes *ret)
{
	uint8_t start[8];

	if (!S_ISREG(status->st_mode) ||
	    pread(descriptor, start, sizeof(start), 0) != sizeof(start) ||
	    !is_perf_data((struct bytes){ start, sizeof(start) }))
		return false;
	void *data = mmap(NULL, (size_t)status->st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);

	if (data == MAP_FAILED)
		return false;
	signal(SIGBUS, end_for_lost_bytes);
	*ret = (struct bytes){ data, (size_t)status->st_size };
	return true;
}

int input_file_load(struct input_file *file, struct bytes *ret, struct error *error)
{
	if (file->kept.data) {
		*ret = file->kept;
		return 0;
	}
	bool is_standard_input = !strcmp(file->path, "-");
	int descriptor = is_standard_input ? dup(STDIN_FILENO) : open_file(file);

	if (descriptor < 0 && errno == EACCES)
		return fail(
			error, EACCES,
			"Permission denied; a new profile can be read only by the user who recorded it, so chown it or use sudo");
	if (descriptor < 0)
		return fail(error, errno, "%s", strerror(errno));
	struct stat status = { 0 };

	fstat(descriptor, &status);
	file->is_mapped = map_perf_data(descriptor, &status, ret);
	int err = file->is_mapped ? 0 : profile_load_bytes(descriptor, ret, error);
	bool is_pipe = lseek(descriptor, 0, SEEK_CUR) < 0;

	if (!err && !file->is_mapped && (is_standard_input || is_pipe))
		file->kept = *ret;
	if (is_standard_input || is_pipe)
		file->changed_at = is_pipe ? clock_read(CLOCK_REALTIME) : change_time(&status);
	close(descriptor);
	return err;
}

void input_file_release(const struct input_file *file, struct bytes bytes)
{
	if (file->is_mapped) {
		munmap(bytes.data, bytes.size);
		signal(SIGBUS, SIG_DFL);
	} else if (bytes.data != file->kept.data) {
		free(bytes.data);
	}
}

uint64_t input_period_hash(const char *path, const struct profile *profile)
{
	struct period period;

	if (!period_parse(basename(path), &period) &&
	    !key_parse_name(basename(path), &period, &(struct key_word){ "" }))
		return 0;
	// A recorder's ids are random, and pushing may have added to its origin. Others' may
	// repeat.
	bool is_recorded = profile_fact(profile, "host");
	uint64_t parts[] = { (uint64_t)period.start, period.id,
			     is_recorded ? 0 : profile_origin_hash(profile) };

	return XXH3_64bits(parts, sizeof(parts)) ?: 1;
}

bool input_exists(const char *word)
{
	return !strcmp(word, "-") || is_bucket_url(word) || !access(word, F_OK);
}
