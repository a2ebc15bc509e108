// Which function is at which address of one process, as time goes by. Samples come in time order,
// so a piece of code that takes another's place waits until their time has reached its own.
#pragma once

#include "collector/binary/named_code.h"

#define CODE_PIECE_MAX (16u << 20) // Bytes of code in one piece.
#define CODE_MAP_MAX (256u << 20)  // Bytes that one map holds, in names, code and lines.

struct code_line {
	uint64_t address; // It lasts until the next one's.
	uint32_t line;
};

struct code_piece {
	uint64_t address, size;
	int64_t time; // When it was put there, on clock_now()'s clock. Zero for "by now".
	struct code_name name;
	bool is_raw;          // The name is as a file had it, and is yet to be tidied.
	const uint8_t *bytes; // All `size` of them, or NULL.
	const struct code_line *lines;
	size_t line_count;
	uint32_t serial; // Given by the map, and unlike any other piece's.
};

struct code_map;

struct code_map *code_map_create(void);
void code_map_release(struct code_map *map); // Accepts NULL.

// For a forked child: where `map` has nothing, the parent's code still lies.
void code_map_inherit(struct code_map *map, struct code_map *parent);

// Copies all that `piece` points to. It replaces whatever it overlaps. A full map drops old pieces
// that have not been looked up for long. Fails for a piece that is empty or too large, and when
// that makes no room.
bool code_map_add(struct code_map *map, const struct code_piece *piece);

// Whether a piece has been dropped or refused for want of room.
bool code_map_has_overflowed(const struct code_map *map);

// Puts in place what was there by `time`. There is no going back.
void code_map_advance(struct code_map *map, int64_t time);

// NULL, or a piece that lasts until the map is next changed.
const struct code_piece *code_map_find(struct code_map *map, uint64_t address);

// The same, after all that has been added.
const struct code_piece *code_map_find_latest(struct code_map *map, uint64_t address);

// Zero if it is not known.
uint32_t code_piece_line(const struct code_piece *piece, uint64_t address);
