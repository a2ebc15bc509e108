#include "common/profile/store.h"

#include "common/base/deflate.h"
#include "common/profile/encode.h"

#include <stdio.h>
#include <string.h>
#include <zstd.h>

#define JOURNAL_LEVEL 1
#define COMPACT_LEVEL 4
#define OUTPUT_ROOM ((size_t)32 << 10)

// A reader expands one of these at a time, and only up to a limit.
#define FRAME_SIZE ((size_t)64 << 20)
#define MEMBER_SIZE ((size_t)128 << 20)

struct compressor {
	struct encoder_sink sink; // First, so that the callbacks find the rest.
	VEC(uint8_t) output;
	ZSTD_CCtx *zstd;
	size_t frame_size;
	VEC(uint8_t) member; // Of gzip, not yet compressed.
};

struct store_journal {
	struct encoder *encoder;
	ZSTD_CCtx *zstd;
	size_t size;
};

// With fixed, valid parameters a compressor can only fail for lack of memory.
static void require(bool success)
{
	if (!success) {
		fputs("ringside: out of memory while compressing\n", stderr);
		_Exit(2);
	}
}

static ZSTD_CCtx *zstd_create(int level)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	require(zstd);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	return zstd;
}

static void zstd_feed(struct compressor *compressor, ZSTD_inBuffer input, ZSTD_EndDirective until)
{
	for (size_t pending = 1; pending;) {
		vec_reserve(&compressor->output, OUTPUT_ROOM);
		ZSTD_outBuffer output = { compressor->output.items, compressor->output.capacity,
					  compressor->output.count };

		pending = ZSTD_compressStream2(compressor->zstd, &output, &input, until);
		require(!ZSTD_isError(pending));
		compressor->sink.stored += output.pos - compressor->output.count;
		compressor->output.count = output.pos;
	}
	compressor->frame_size = until == ZSTD_e_end ? 0 : compressor->frame_size + input.size;
}

static void zstd_write(struct encoder_sink *sink, const uint8_t *data, size_t size)
{
	struct compressor *compressor = (struct compressor *)sink;

	if (size && compressor->frame_size >= FRAME_SIZE)
		zstd_feed(compressor, (ZSTD_inBuffer){ 0 }, ZSTD_e_end);
	zstd_feed(compressor, (ZSTD_inBuffer){ data, size, 0 }, ZSTD_e_flush);
}

static struct bytes zstd_encode(struct encoder *encoder, ZSTD_CCtx *zstd, size_t stored,
				bool finished)
{
	struct compressor compressor = { .sink = { .write = zstd_write, .stored = stored },
					 .zstd = zstd };

	encoder_write(encoder, finished, &compressor.sink);
	zstd_feed(&compressor, (ZSTD_inBuffer){ 0 }, ZSTD_e_end);
	return (struct bytes){ compressor.output.items, compressor.output.count };
}

struct bytes store_encode(const struct profile *profile)
{
	struct encoder *encoder = encoder_create(profile);
	ZSTD_CCtx *zstd = zstd_create(COMPACT_LEVEL);
	struct bytes bytes = zstd_encode(encoder, zstd, 0, true);

	ZSTD_freeCCtx(zstd);
	encoder_destroy(encoder);
	return bytes;
}

static void gzip_end_member(struct encoder_sink *sink)
{
	struct compressor *compressor = (struct compressor *)sink;
	size_t size;

	if (!compressor->member.count)
		return;
	uint8_t *packed = deflate_whole(DEFLATE_GZIP, compressor->member.items,
					compressor->member.count, &size);

	vec_reserve(&compressor->output, size);
	memcpy(compressor->output.items + compressor->output.count, packed, size);
	sink->stored = compressor->output.count += size;
	compressor->member.count = 0;
	free(packed);
}

static void gzip_write(struct encoder_sink *sink, const uint8_t *data, size_t size)
{
	struct compressor *compressor = (struct compressor *)sink;

	if (!size)
		return;
	if (compressor->member.count + size > MEMBER_SIZE)
		gzip_end_member(sink);
	vec_reserve(&compressor->member, size);
	memcpy(compressor->member.items + compressor->member.count, data, size);
	compressor->member.count += size;
}

struct bytes store_encode_gzip(const struct profile *profile)
{
	struct encoder *encoder = encoder_create(profile);
	struct compressor compressor = { .sink = { .write = gzip_write,
						   .flush = gzip_end_member } };

	encoder_write(encoder, true, &compressor.sink);
	gzip_end_member(&compressor.sink);
	vec_free(&compressor.member);
	encoder_destroy(encoder);
	return (struct bytes){ compressor.output.items, compressor.output.count };
}

struct store_journal *store_journal_create(const struct profile *profile)
{
	struct store_journal *journal = xcalloc(1, sizeof(*journal));

	journal->encoder = encoder_create(profile);
	journal->zstd = zstd_create(JOURNAL_LEVEL);
	return journal;
}

void store_journal_destroy(struct store_journal *journal)
{
	if (!journal)
		return;
	ZSTD_freeCCtx(journal->zstd);
	encoder_destroy(journal->encoder);
	free(journal);
}

static struct bytes next_frame(struct store_journal *journal, bool finished)
{
	struct bytes frame = zstd_encode(journal->encoder, journal->zstd, journal->size, finished);

	journal->size += frame.size;
	return frame;
}

struct bytes store_journal_next_frame(struct store_journal *journal)
{
	return next_frame(journal, false);
}

struct bytes store_journal_last_frame(struct store_journal *journal)
{
	return next_frame(journal, true);
}
