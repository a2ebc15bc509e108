// What the agent and the heap library know of each other. The library exports nothing that a
// program calls: the agent finds it by an ELF note, as it finds users of ringside.h.
#pragma once

#include "common/wire/calls.h"
#include "common/wire/meeting.h"

#define NOTE_OWNER "ringside"
#define NOTE_HOOK 1 // Each holds the distance to its subject. This is the one in ringside.h,
#define NOTE_HEAP 2 // and this leads to a `struct heap_library`.

// What __builtin_frame_address(0) points to.
struct call_frame {
	uintptr_t fp, pc;
};

struct agent_services {
	// NULL when nobody listens. Otherwise the memory is safe to use until leave().
	struct shared_header *(*enter)(void);
	void (*leave)(void);
	// These two are false if the record was dropped. `text` may be NULL.
	bool (*write)(unsigned type, struct record *record, size_t size);
	bool (*write_call)(unsigned type, struct call_record *record, size_t size,
			   const struct call_frame *frame, const char *text);
	long (*syscall)(long number, long a, long b, long c, long d, long e, long f);
	int64_t (*now)(void);
};

struct heap_library {
	// After each meeting with a collector. Only in a forked child may it be in a signal
	// handler.
	void (*start)(const struct agent_services *services, uint64_t interval, bool is_forked);
	void (*allocated)(uintptr_t object, size_t size, const char *type,
			  const struct call_frame *frame);
	void (*freed)(uintptr_t object);
};
