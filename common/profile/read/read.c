#include "common/profile/read/read.h"

#include "common/profile/read/container.h"
#include "common/profile/read/decode.h"
#include "common/profile/read/other_kinds.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROFILE_NAMES "*.@(pb|pprof|prof|folded|collapsed)?(.gz|.zst)"
#define FIRST_READ ((size_t)64 << 10)

static int read_span(struct bytes file, const struct extra_format *extra, size_t most_expanded,
		     struct time_range *ret, bool *unfinished, struct error *error)
{
	struct error ignored = { "" };
	struct reading reading = { profile_create(),           error,         &ignored,
				   reading_memory_limit(file), most_expanded, .extra = extra,
				   .span_only = true };
	int err = read_container(&reading, file);

	*ret = (struct time_range){ reading.profile->start, reading.profile->end };
	*unfinished = reading.unfinished;
	profile_destroy(reading.profile);
	return err;
}

int profile_read_span(struct bytes file, const struct extra_format *extra, struct time_range *ret,
		      struct error *error)
{
	bool unfinished;

	return read_span(file, extra, 0, ret, &unfinished, error);
}

// An edge of the range that does not cut the recording is dropped. So a sample whose time is just
// outside the stated span still belongs to exactly one of two neighbouring ranges.
static int plan_range(struct reading *reading, struct bytes file, bool *outside)
{
	struct time_range span, *range = &reading->range;
	bool unfinished;
	int err = read_span(file, reading->extra, reading->most_expanded, &span, &unfinished,
			    reading->error);

	if (err)
		return err;
	if (span.from) {
		span.to =
			unfinished ? INT64_MAX : MAX(span.to, span.from + (span.from < INT64_MAX));
		*outside = range->to <= span.from || range->from >= span.to;
		range->from = range->from <= span.from ? INT64_MIN : range->from;
		range->to = range->to >= span.to ? INT64_MAX : range->to;
	}
	reading->by_time = range->from != INT64_MIN || range->to != INT64_MAX;
	return 0;
}

static int check_values(const struct profile *profile, struct error *error)
{
	for (uint32_t type = 0; type < profile->type_count; type++)
		if (profile->types[type].magnitude > INT64_MAX)
			return fail(error, EOVERFLOW,
				    "its '%.100s' values add up to more than 2^63",
				    profile_type_name(profile, type));
	return 0;
}

int profile_read(struct bytes file, const struct read_options *options, struct read_result *ret,
		 struct error *error)
{
	struct reading reading = {
		.error = error,
		.warning = &ret->warning,
		.memory_limit = reading_memory_limit(file),
		.most_expanded = MIN(options->most_memory, READ_MAX_BYTES),
		.options = options,
		.extra = options->extra,
		.keep_timeline = options->keep_timeline,
		.range = options->range ? *options->range : ALL_TIME,
	};
	bool outside = false;

	if (options->most_memory)
		reading.memory_limit = MIN(reading.memory_limit, options->most_memory);
	int err = options->range ? plan_range(&reading, file, &outside) : 0;

	*ret = (struct read_result){ 0 };
	if (err || outside)
		return err;
	struct profile *profile = reading.profile = profile_create();

	err = read_container(&reading, file) ?: check_values(profile, error);
	if (!err && reading.by_time && !profile->start)
		err = fail(error, EINVAL,
			   "it holds no times, so --from and --to cannot select from it");
	if (err || (reading.by_time && reading.range.from > profile->end)) {
		profile_destroy(profile);
		return err;
	}
	profile_set_span(profile, MAX(profile->start, reading.range.from),
			 MIN(profile->end, reading.range.to));
	ret->profile = profile;
	ret->is_unfinished = reading.unfinished;
	return 0;
}

// Text from a pipe may never end, so only a regular file's is taken for ours.
static size_t size_limit(struct bytes start, bool is_regular)
{
	bool may_be_ours = is_compressed(start) || is_perf_data(start) ||
			   (is_regular && (is_ringside_message(start) || looks_like_text(start)));

	return may_be_ours ? MAX(reading_most_memory() / 2, READ_MAX_BYTES) : READ_MAX_BYTES;
}

int profile_load_bytes(int descriptor, struct bytes *ret, struct error *error)
{
	struct stat status;
	size_t expected = !fstat(descriptor, &status) ? (size_t)status.st_size : 0;
	size_t capacity = expected && expected <= READ_MAX_BYTES ? expected + 1 : FIRST_READ;
	size_t limit = READ_MAX_BYTES;
	struct bytes file = { xreallocarray(NULL, capacity, 1), 0 };
	int err = 0;

	for (ssize_t got = 1; got && !err;) {
		if (file.size == capacity) {
			capacity =
				expected > capacity ? expected + 1 : MIN(2 * capacity, limit + 1);
			file.data = xreallocarray(file.data, capacity, 1);
		}
		got = read(descriptor, file.data + file.size, capacity - file.size);
		if (got < 0 && errno != EINTR)
			err = fail(error, errno, "%s", strerror(errno));
		file.size += (size_t)MAX(got, 0);
		if (err || MAX(expected, file.size) <= limit)
			continue;
		limit = size_limit(file, expected);
		err = refuse_other_kind(file, error);
		if (!err && MAX(expected, file.size) > limit)
			err = fail(error, EFBIG, "it is larger than the limit of %zu MiB",
				   limit >> 20);
	}
	if (err)
		free(file.data);
	else
		*ret = file;
	return err;
}

bool is_profile_name(const char *name)
{
	return !fnmatch(PROFILE_NAMES, name, FNM_EXTMATCH | FNM_CASEFOLD);
}
