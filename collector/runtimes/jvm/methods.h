// The names and lines of Java methods.
#pragma once

#include "collector/runtimes/jvm/hotspot.h"

struct known_method {
	uint64_t frame_offset;
	int64_t read_at;
};

// Set `names` and leave the rest zero.
struct methods {
	struct binary *names;
	VEC(struct known_method) known;
	struct table numbers; // From 1.
};

// A frame's offset in `names`, or zero if there is no method at that address. `bytecode` is an
// index into its code, or an address in it.
uint64_t methods_frame(struct methods *methods, struct hotspot *vm, uint64_t method,
		       uint64_t bytecode);

void methods_forget(struct methods *methods);
