// Where the options for a perf map would keep Node from starting.
#pragma once

#include <stdbool.h>

// Node refuses a snapshot that was built under other V8 options than it is loaded under.
bool hazards_mentions_snapshot(const char *text);

// V8 aborts if it cannot create its map: /tmp may be read-only, or hold another user's map for an
// id that is about to be given out again.
bool hazards_may_block_map(void);
