// One script, and the names of its frames. The draining thread gives only positions in the text.
// The symbolizer makes lines and classes of them, and follows the script's source map.
#pragma once

#include "collector/binary/named_code.h"
#include "collector/binary/root.h"
#include "collector/runtimes/node/script_text.h"

struct script;

// Takes `text`, and belongs to `names`. `url` may be empty or a path, and `root` may be NULL.
struct script *script_create(struct binary *names, const char *url, struct script_text text,
			     int32_t skipped_lines, struct root *root);

const char *script_file(const struct script *script); // May be NULL.

// A frame's offset in `names`, on the first line of the function that V8 calls `name` and starts at
// `start`.
uint64_t script_frame(struct script *script, struct binary *names, const char *name, int32_t start);

// The same function's frame at a position in its script, unless that is negative.
uint64_t script_frame_at(uint64_t first_line, int32_t position);
