// The native functions that tell what a thread of Node's is doing, found by their symbols.
#pragma once

#include "collector/stacks/stacks.h"

#define COLLECTOR_FUNCTIONS_MAX 512

struct native_function {
	uint64_t start, end; // Offsets in the file.
};

struct loop_runner {
	uint32_t serial;                 // Of the binary with libuv, or zero until that is found.
	struct native_function function; // uv_run(). Empty in a libuv that does not count turns.
};

struct native_code {
	uint32_t serial; // Of the binary with V8.
	struct {
		struct native_function items[COLLECTOR_FUNCTIONS_MAX];
		size_t count;
	} collector; // Of garbage.
	struct native_function full_collection;
	struct loop_runner runner;
};

void native_code_read(struct native_code *code, const struct binary *binary);

// Whether the thread is collecting garbage, alone or as a helper.
bool native_code_collects(const struct native_code *code, const struct unwound_stack *stack);

// Whether it is in the pause for a full collection.
bool native_code_collects_all(const struct native_code *code, const struct unwound_stack *stack);

// Whether the frame is in uv_run(), which may be in a library of its own.
bool native_code_runs_loop(struct native_code *code, struct frame frame);
