// Keeps the memory of all open debug information within bounds, by closing what is not in use.
#pragma once

#include "collector/symbols/dwarf/debug_info.h"

#include <sys/queue.h>

// One binary's place in the cache. All zeros is an empty one.
struct cached_info {
	TAILQ_ENTRY(cached_info) link;
	struct debug_info *info;
	size_t memory;
	int64_t last_use;
};

// The naming thread takes the information out (NULL if it is not open), and puts it back after use.
struct debug_info *cache_take(struct cached_info *place);
void cache_put(struct cached_info *place, struct debug_info *info);
