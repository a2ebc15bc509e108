// The two kinds of file in which a runtime lists its code: perf maps and jitdump. Both are read as
// they grow, in portions that may end anywhere, and both are untrusted.
#pragma once

#include "collector/runtimes/generated/code_map.h"
#include "common/base/vec.h"

#define PERF_MAP_LINE_MAX (64u << 10)
#define JITDUMP_RECORD_MAX (2 * CODE_PIECE_MAX)

struct listing;

// Takes whole lines or records from the start of the bytes, and returns how many bytes that was.
typedef size_t listing_parser(struct listing *listing, const uint8_t *bytes, size_t size);

listing_parser perf_map_parse, jitdump_parse;

// Set the first three and leave the rest zero. The next two go with each portion.
struct listing {
	listing_parser *parse;
	struct code_map *map;
	int64_t clock_offset; // Of the writer's time namespace.
	int64_t now;          // No record is from later than this.
	int64_t written_at;   // When the last of the bytes being fed was written, or zero.

	const char *problem; // The first damage found, as in "it has ...".
	VEC(uint8_t) rest;   // The start of a line or record.
	bool is_skipping;    // To the end of a perf map's line, or of a jitdump.

	struct {
		bool has_header, has_own_clock;
		uint64_t line_bias;
		// The lines for the code that is loaded next.
		uint64_t address;
		char *file;
		VEC(struct code_line) lines;
	} dump;
};

void listing_feed(struct listing *listing, const void *bytes, size_t size);

// Frees what it holds, and makes it ready for the start of a file.
void listing_reset(struct listing *listing);

static inline void listing_report(struct listing *listing, const char *problem)
{
	listing->problem = listing->problem ?: problem;
}
