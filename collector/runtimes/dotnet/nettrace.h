// Reads the stream that EventPipe writes (nettrace, versions 4 and 5) as it arrives, in pieces of
// any size. The bytes are untrusted: time and memory stay in proportion to them, within limits.
#pragma once

#include "collector/binary/cursor.h"

#define NETTRACE_BLOCK_MAX (4u << 20) // The runtime's are at most 100 KB.
#define NETTRACE_TEXT_MAX 1024        // Bytes of UTF-8, with the closing zero.

#define RUNTIME_PROVIDER "Microsoft-Windows-DotNETRuntime"

// Only events of RUNTIME_PROVIDER and of its rundown are given out.
struct nettrace_event {
	uint32_t id, version;
	bool is_rundown;       // It has ids of its own.
	uint64_t thread;       // In the target's PID namespace.
	int64_t time;          // Nanoseconds on the target's CLOCK_MONOTONIC.
	bool is_in_order;      // No event still to come is earlier.
	struct cursor stack;   // Return addresses of 8 bytes, leaf first.
	struct cursor payload; // The fields, packed.
};

enum nettrace_status {
	NETTRACE_EVENT,
	NETTRACE_HUNGRY, // More bytes are needed.
	NETTRACE_ENDED,  // These two are final.
	NETTRACE_DAMAGED,
};

struct nettrace;

struct nettrace *nettrace_create(void);
void nettrace_destroy(struct nettrace *reader); // Accepts NULL.

// Only at the start and after NETTRACE_HUNGRY.
void nettrace_feed(struct nettrace *reader, const void *bytes, size_t size);

// The event's bytes last until the next call.
enum nettrace_status nettrace_next(struct nettrace *reader, struct nettrace_event *event);

// How many events the runtime has dropped since the last call, by the gaps in their numbers.
uint64_t nettrace_take_lost(struct nettrace *reader);

// Steps over a field of UTF-16 that ends in a zero, and gives as much of it as fits.
void nettrace_text(struct cursor *payload, char text[static NETTRACE_TEXT_MAX]);
