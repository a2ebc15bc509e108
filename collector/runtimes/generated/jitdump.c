// The format of tools/perf/Documentation/jitdump-specification.txt in Linux.
#include "collector/binary/cursor.h"
#include "collector/runtimes/generated/listing.h"

#define MAGIC 0x4a695444
#define FILE_HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
#define FLAG_ARCH_TIMESTAMP 1
// V8 puts this in the header's padding, and adds the size of an ELF header to each line's address.
#define V8_PADDING 0xdeadbeef
#define V8_LINE_BIAS 0x40

enum record_id {
	JIT_CODE_LOAD,
	JIT_CODE_MOVE,
	JIT_CODE_DEBUG_INFO,
};

// Nothing marks where the next record starts, so the rest of the file is lost.
static size_t give_up(struct listing *listing, const char *problem)
{
	listing_report(listing, problem);
	listing->is_skipping = true;
	return 0;
}

static size_t take_file_header(struct listing *listing, struct cursor cursor)
{
	size_t available = cursor_left(&cursor);

	if (available < FILE_HEADER_SIZE)
		return 0;
	if (cursor_unsigned(&cursor, 4) != MAGIC)
		return give_up(listing, "it has no jitdump header");
	cursor_skip(&cursor, 4); // The version.
	uint64_t size = cursor_unsigned(&cursor, 4);

	if (size < FILE_HEADER_SIZE || size > JITDUMP_RECORD_MAX)
		return give_up(listing, "it has a damaged header");
	if (size > available)
		return 0;
	cursor_skip(&cursor, 4); // The machine.
	listing->dump.line_bias = cursor_unsigned(&cursor, 4) == V8_PADDING ? V8_LINE_BIAS : 0;
	cursor_skip(&cursor, 12); // The process and the time.
	listing->dump.has_own_clock = cursor_unsigned(&cursor, 8) & FLAG_ARCH_TIMESTAMP;
	listing->dump.has_header = true;
	return size;
}

static void forget_lines(struct listing *listing)
{
	free(listing->dump.file);
	listing->dump.file = NULL;
	listing->dump.lines.count = 0;
}

// A frame has one file, so lines in others (of inlined functions) are left out.
static void read_lines(struct listing *listing, struct cursor *cursor)
{
	bool is_own_file = false;

	forget_lines(listing);
	listing->dump.address = cursor_unsigned(cursor, 8);
	for (uint64_t left = cursor_unsigned(cursor, 8); left; left--) {
		struct code_line line;

		line.address = cursor_unsigned(cursor, 8) - listing->dump.line_bias;
		line.line = (uint32_t)cursor_unsigned(cursor, 4);
		cursor_skip(cursor, 4); // The column.
		const char *file = cursor_string(cursor);

		if (cursor->failed)
			return;
		listing->dump.file = listing->dump.file ?: xstrdup(file);
		if (strcmp(file, "\xff") != 0) // Which stands for the one before.
			is_own_file = !strcmp(file, listing->dump.file);
		if (is_own_file)
			vec_push(&listing->dump.lines, line);
	}
}

static void read_load(struct listing *listing, struct cursor *cursor, int64_t time)
{
	struct code_piece piece = { .time = time, .name.kind = FRAME_APPLICATION, .is_raw = true };

	cursor_skip(cursor, 16); // The process, the thread, and the address a first time.
	piece.address = cursor_unsigned(cursor, 8);
	piece.size = cursor_unsigned(cursor, 8);
	cursor_skip(cursor, 8); // The index.
	piece.name.name = cursor_string(cursor);
	piece.bytes = cursor_left(cursor) >= piece.size ? cursor->at : NULL;
	if (listing->dump.address == piece.address) {
		piece.name.file = listing->dump.file;
		piece.lines = listing->dump.lines.items;
		piece.line_count = listing->dump.lines.count;
	}
	if (!cursor->failed)
		code_map_add(listing->map, &piece);
	forget_lines(listing);
}

// Only the name moves: a few bytes of a record must not make us copy megabytes.
static void read_move(struct listing *listing, struct cursor *cursor, int64_t time)
{
	struct code_piece piece = { .time = time };

	cursor_skip(cursor, 16);
	const struct code_piece *old =
		code_map_find_latest(listing->map, cursor_unsigned(cursor, 8));

	piece.address = cursor_unsigned(cursor, 8);
	piece.size = cursor_unsigned(cursor, 8);
	if (!old || cursor->failed)
		return;
	piece.name = old->name;
	piece.is_raw = old->is_raw;
	code_map_add(listing->map, &piece);
}

// A time from the future is on some other clock.
static int64_t time_of(const struct listing *listing, uint64_t stamp)
{
	uint64_t time = stamp - (uint64_t)listing->clock_offset;

	return listing->dump.has_own_clock || time > (uint64_t)listing->now ? 0 : (int64_t)time;
}

static size_t take_record(struct listing *listing, struct cursor cursor)
{
	size_t available = cursor_left(&cursor);
	uint64_t id = cursor_unsigned(&cursor, 4), size = cursor_unsigned(&cursor, 4);
	int64_t time = time_of(listing, cursor_unsigned(&cursor, 8));

	if (cursor.failed)
		return 0;
	if (size < RECORD_HEADER_SIZE || size > JITDUMP_RECORD_MAX)
		return give_up(listing, "it has a record of an impossible size");
	if (size > available)
		return 0;
	cursor = cursor_over(cursor.at, size - RECORD_HEADER_SIZE);
	if (id == JIT_CODE_LOAD)
		read_load(listing, &cursor, time);
	else if (id == JIT_CODE_MOVE)
		read_move(listing, &cursor, time);
	else if (id == JIT_CODE_DEBUG_INFO)
		read_lines(listing, &cursor);
	if (cursor.failed)
		listing_report(listing, "it has damaged records");
	return size;
}

size_t jitdump_parse(struct listing *listing, const uint8_t *bytes, size_t size)
{
	size_t done = 0;

	for (size_t taken = 1; taken && !listing->is_skipping; done += taken)
		taken = (listing->dump.has_header ? take_record : take_file_header)(
			listing, cursor_over(bytes + done, size - done));
	return listing->is_skipping ? size : done;
}
