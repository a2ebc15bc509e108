// The compiled code that samples have fallen in. It is read once, and again after a full
// collection.
#pragma once

#include "collector/runtimes/generated/code_map.h"
#include "collector/runtimes/node/interpreted.h"
#include "collector/runtimes/node/origins.h"
#include "collector/runtimes/node/sighting.h"
#include "collector/unwind/guide.h"

struct known_code {
	struct v8_code code;
	uint64_t serial; // Of this copy.
	uint8_t *instructions;
	struct origins origins; // Of optimised code.
	bool is_incomplete;     // A sample needed a part of those that could not be read.
	struct {
		uint64_t frame, phase; // It was read in that.
	} regexp;
	struct sighting seen;
	bool is_lasting;  // See functions.h.
	uint64_t closure; // Of the last frame that it named,
	int64_t named_at; // and that sample's time.
};

// What has been worked out for one address.
struct compiled_site {
	struct advice advice;
	uint32_t count;
	uint64_t frames[]; // Of optimised code, innermost first.
};

struct compiled {
	struct code_map *map;
	struct table known; // By where it starts.
	struct table sites;
	uint64_t serial;
	size_t copied;           // Bytes.
	struct table chunks;     // Of the heap, in which code has been found.
	struct table bare_pages; // No code object holds them, as is true of WebAssembly.
	int64_t bare_since;
};

// The code that the present sample had at the address, or NULL. It lasts until the next call.
// `frame` may be NULL.
struct known_code *compiled_find(struct compiled *compiled, struct functions *functions,
				 struct v8 *v8, uint64_t address,
				 const struct bytecode_frame *frame);

// Whether code objects have been found around the address. V8's builtins may be copied elsewhere.
bool compiled_is_in_heap(const struct compiled *compiled, uint64_t address);

// NULL if its frames could not be read.
const struct compiled_site *compiled_site(struct compiled *compiled, struct known_code *known,
					  uint64_t pc, bool is_return);

void compiled_forget(struct compiled *compiled);
