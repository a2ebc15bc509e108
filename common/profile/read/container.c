#include "common/profile/read/container.h"

#include "common/profile/allowance.h"
#include "common/profile/read/decode.h"
#include "common/profile/read/folded.h"
#include "common/profile/read/other_kinds.h"

#include <ctype.h>
#include <errno.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>

#define LEAST_ROOM ((size_t)64 << 10)

#define GZIP_MAGIC "\x1f\x8b"
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

typedef VEC(uint8_t) buffer;

static bool starts_with(struct bytes file, const char *magic)
{
	return file.size >= strlen(magic) && !memcmp(file.data, magic, strlen(magic));
}

static bool is_zstd(struct bytes file)
{
	bool is_skippable_frame = file.size >= 4 && (file.data[0] & 0xf0) == 0x50 &&
				  !memcmp(file.data + 1, "\x2a\x4d\x18", 3);

	return is_skippable_frame || starts_with(file, ZSTD_MAGIC);
}

bool is_compressed(struct bytes file)
{
	return is_zstd(file) || starts_with(file, GZIP_MAGIC);
}

bool is_perf_data(struct bytes file)
{
	return starts_with(file, "PERFILE2");
}

bool looks_like_text(struct bytes file)
{
	size_t size = MIN(file.size, 512), controls = 0;

	for (size_t i = 0; i < size; i++)
		controls += file.data[i] < ' ' && !isspace(file.data[i]) && file.data[i] != '\033';
	return controls <= size / 32;
}

static int read_pprof(struct reading *reading, struct bytes message)
{
	struct decoder *decoder = decoder_create(reading);
	int err = decoder_read(decoder, message) ?: decoder_finish(decoder);

	decoder_destroy(decoder);
	return err;
}

static int read_plain(struct reading *reading, struct bytes file)
{
	if (!file.size)
		return fail(reading->error, EINVAL, "it is empty");
	if (reading->extra && !is_ringside_message(file) && reading->extra->recognises(file))
		return reading->extra->read(reading->extra, reading, file);
	if (is_ringside_message(file) || is_pprof_message(file))
		return read_pprof(reading, file);
	int err = read_folded(reading, file);

	if (err == -EINVAL && !refuse_other_kind(file, reading->error) && !looks_like_text(file))
		fail(reading->error, EINVAL,
		     "it is not a profile (ringside's, perf's, pprof or folded stacks in UTF-8), "
		     "or it is damaged");
	return err;
}

static int refuse_size(size_t limit, struct error *error)
{
	return fail(error, EFBIG, "it expands to more than the limit of %zu MiB", limit >> 20);
}

static void set_capacity(buffer *expanded, size_t capacity)
{
	expanded->capacity = capacity;
	expanded->items = xreallocarray(expanded->items, capacity, 1);
}

// Appends the first member of `rest`, and takes it off. libdeflate starts anew when it lacks room.
static int expand_member(struct libdeflate_decompressor *inflater, struct bytes *rest,
			 buffer *expanded, struct reading *reading)
{
	struct error *error = reading->error;

	for (size_t taken, given;;) {
		enum libdeflate_result result = libdeflate_gzip_decompress_ex(
			inflater, rest->data, rest->size, expanded->items + expanded->count,
			expanded->capacity - expanded->count, &taken, &given);

		if (result == LIBDEFLATE_SUCCESS) {
			*rest = (struct bytes){ rest->data + taken, rest->size - taken };
			expanded->count += given;
			return 0;
		}
		if (result != LIBDEFLATE_INSUFFICIENT_SPACE)
			return fail(error, EINVAL, "its gzip data is cut short or damaged");
		// Release 0.1.0 wrote any size as one member. The failed try has left its start.
		bool is_ours = is_ringside_message((struct bytes){ expanded->items, LEAST_ROOM });
		size_t limit =
			is_ours ? MAX(reading_most_memory() / 2, READ_MAX_BYTES) : READ_MAX_BYTES;

		limit = reading->most_expanded ?: limit;
		if (expanded->capacity >= limit)
			return refuse_size(limit, error);
		set_capacity(expanded,
			     expanded->capacity < READ_MAX_BYTES
				     ? MIN(8 * expanded->capacity, MIN(limit, READ_MAX_BYTES))
				     : MIN(2 * expanded->capacity, limit));
	}
}

// No field of ringside's own message refers to a later one, so a large one is taken in parts.
static int take_part(struct reading *reading, struct decoder **decoder, buffer *expanded)
{
	struct bytes part = { expanded->items, expanded->count };

	if (part.size < READ_MAX_BYTES / 4 || (!*decoder && !is_ringside_message(part)))
		return 0;
	*decoder = *decoder ?: decoder_create(reading);
	part.size = size_of_whole_fields(part);
	if (expanded->count - part.size >= READ_MAX_BYTES / 4) // No field of ours is that large.
		return fail(reading->error, EINVAL, "it is damaged: a field has no end");
	int err = decoder_read(*decoder, part);

	expanded->count -= part.size;
	memmove(expanded->items, part.data + part.size, expanded->count);
	return err;
}

static int read_gzip(struct reading *reading, struct bytes file)
{
	const size_t usual_ratio = 16;
	struct libdeflate_decompressor *inflater = xchecked(libdeflate_alloc_decompressor());
	struct decoder *decoder = NULL;
	buffer expanded = { 0 };
	int err;

	set_capacity(&expanded, MIN(usual_ratio * file.size + LEAST_ROOM, READ_MAX_BYTES));
	do
		err = expand_member(inflater, &file, &expanded, reading);
	while (!err && file.size && !(err = take_part(reading, &decoder, &expanded)));
	libdeflate_free_decompressor(inflater);
	struct bytes rest = { expanded.items, expanded.count };

	if (decoder) {
		err = err ?: decoder_read(decoder, rest) ?: decoder_finish(decoder);
		decoder_destroy(decoder);
	} else {
		err = err ?: read_plain(reading, rest);
	}
	vec_free(&expanded);
	return err;
}

// Makes room for more, up to one byte past the limit.
static int make_room(buffer *expanded, struct reading *reading)
{
	size_t limit = reading->most_expanded ?: READ_MAX_BYTES;

	if (expanded->count > limit)
		return refuse_size(limit, reading->error);
	if (expanded->count == expanded->capacity)
		set_capacity(expanded, MIN(2 * expanded->capacity + LEAST_ROOM, limit + 1));
	return 0;
}

// Appends the next frame. -ENODATA when it is cut, and -EILSEQ when it is damaged.
static int expand_frame(ZSTD_DCtx *zstd, ZSTD_inBuffer *input, buffer *expanded,
			struct reading *reading)
{
	struct error *error = reading->error;
	int err;

	for (size_t pending = 1; !(err = make_room(expanded, reading)) && pending;) {
		ZSTD_outBuffer output = { expanded->items, expanded->capacity, expanded->count };

		pending = ZSTD_decompressStream(zstd, &output, input);
		expanded->count = output.pos;
		if (ZSTD_isError(pending))
			return fail(error, EILSEQ, "it is damaged (zstd: %s)",
				    ZSTD_getErrorName(pending));
		if (pending && input->pos == input->size && output.pos < output.size)
			return fail(error, ENODATA, "it is cut short: its zstd data has no end");
	}
	return err;
}

// Each frame of ringside's own file holds whole fields. The first is in `frame` already.
static int read_frames(struct reading *reading, ZSTD_DCtx *zstd, ZSTD_inBuffer *input,
		       buffer *frame)
{
	struct decoder *decoder = decoder_create(reading);
	size_t left = allowance(input->size, MESSAGE_PER_BYTE);
	int err;

	while (!(err = decoder_read(decoder, (struct bytes){ frame->items, frame->count })) &&
	       input->pos < input->size) {
		size_t whole = input->pos;

		left -= MIN(left, frame->count);
		frame->count = 0;
		err = expand_frame(zstd, input, frame, reading);
		if ((err == -ENODATA || err == -EILSEQ) && reading->unfinished) {
			reading_warn(reading, "%s; the last %zu of its %zu bytes are left out",
				     reading->error->text, input->size - whole, input->size);
			err = 0;
			break;
		}
		if (!err && frame->count > left)
			err = fail(reading->error, EFBIG,
				   "it expands to more than the limit of %d times its size",
				   MESSAGE_PER_BYTE);
		if (err)
			break;
	}
	err = err ?: decoder_finish(decoder);
	decoder_destroy(decoder);
	return err;
}

static int read_zstd(struct reading *reading, struct bytes file)
{
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	ZSTD_inBuffer input = { file.data, file.size, 0 };
	buffer expanded = { 0 };
	int err = zstd ? expand_frame(zstd, &input, &expanded, reading)
		       : fail(reading->error, ENOMEM, "out of memory");

	if (!err && is_ringside_message((struct bytes){ expanded.items, expanded.count })) {
		err = read_frames(reading, zstd, &input, &expanded);
	} else {
		while (!err && input.pos < input.size)
			err = expand_frame(zstd, &input, &expanded, reading);
		err = err ?: read_plain(reading, (struct bytes){ expanded.items, expanded.count });
	}
	ZSTD_freeDCtx(zstd);
	vec_free(&expanded);
	return err;
}

int read_container(struct reading *reading, struct bytes file)
{
	if (is_zstd(file))
		return read_zstd(reading, file);
	return starts_with(file, GZIP_MAGIC) ? read_gzip(reading, file) : read_plain(reading, file);
}
