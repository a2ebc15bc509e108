// How an agent finds its collector, and the memory that they share from then on.
//
// The agent connects to an abstract socket, sends one `struct hello` with a sealed memfd, and
// hangs up. Neither side waits for the other.
#pragma once

#include "common/wire/dotnet/activity.h"
#include "common/wire/heap.h"
#include "common/wire/jvm.h"
#include "common/wire/python/layout.h"
#include "common/wire/ring.h"

#include <signal.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#define AGENT_FILE_NAME "libringside-agent.so"

// Holds the fields of `struct agent_settings` in order, in hex, each followed by a colon.
#define AGENT_SETTINGS_VARIABLE "RINGSIDE_AGENT"

#define WIRE_VERSION 2

// Its default is to do nothing, debuggers pass it on in silence, and other profilers leave it
// alone.
#define SAMPLE_SIGNAL SIGURG

enum trigger {
	TRIGGER_NONE,
	TRIGGER_PERF,
	TRIGGER_TIMER,
};

struct agent_settings {
	uint64_t version;
	uint64_t socket; // Anyone can list socket names,
	uint64_t secret; // but only the recorded processes know this.
	uint64_t collector_uid;
	uint64_t period;  // Nanoseconds, at most a second.
	uint64_t trigger; // With TRIGGER_NONE an injected agent takes no signal and no samples.
	uint64_t heap_interval; // Mean bytes between heap samples; zero for none.
	uint64_t takes_custom;  // ringside_sample() counts.
	uint64_t ring_count;
	uint64_t seccomp_filters; // How many the collector runs under, and so has found harmless.
	uint64_t send_maps;       // The collector has no perf event to tell it of mappings.
	uint64_t send_command;
	uint64_t origin;            // Names the launch, and comes back in the hello.
	uint64_t has_kernel_engine; // It can take over from the agent.
	uint64_t may_copy;          // No filter that is inherited forbids process_vm_readv.
	uint64_t may_yield;    // The kernel can take over, and the user has not chosen the agent.
	uint64_t must_be_sure; // Nothing that the user has asked for is the agent's alone to give.
	uint64_t code_found; // For an injected agent: what the collector has found in the process.
};

enum code_finding {
	CODE_HAS_OWN_CALLS = 1, // See own_calls.h.
	CODE_PREFERS_KERNEL = 2,
	CODE_IS_GENERATED = 4,
};

#define AGENT_SETTINGS_COUNT (sizeof(struct agent_settings) / sizeof(uint64_t))

// An injected agent is started through the first function, whose argument is the settings as above.
// The second makes the thread that calls it ready for samples, and is safe at any point.
#define AGENT_ATTACH_FUNCTION "ringside_attach"
#define AGENT_THREAD_FUNCTION "ringside_attach_thread"

// The libraries that it is to find are injected before it, with a call of this.
#define LIBRARY_LOAD_FUNCTION "ringside_library_load"

enum attach_outcome {
	ATTACH_DONE,
	ATTACH_OTHER_VERSION,
	ATTACH_BUSY,
	ATTACH_NO_ROOM,
	ATTACH_NO_HANDSHAKE,
};

struct hello {
	uint64_t secret;
	int64_t time;
	int32_t pid; // As the process itself sees it.
	uint32_t ring_count;
	uint32_t origin;
	uint32_t takes_no_samples; // It was given TRIGGER_NONE.
};

// Why an agent asks for its process to be sampled by the kernel instead.
enum fallback_reason {
	FALLBACK_NONE,
	FALLBACK_SIGNAL_USED,
	FALLBACK_SIGNAL_RECEIVED,
	FALLBACK_SECCOMP,
	FALLBACK_TRACED,
	FALLBACK_THREAD_SETUP,
	FALLBACK_PRIVATE_LIBC,
	FALLBACK_OWN_CALLS,
	FALLBACK_GENERATED_CODE,
	FALLBACK_OWN_WAITS,
	FALLBACK_UNSEARCHED_CODE,
	FALLBACK_COUNT,
};

#define RING_SIZE (1u << 20)
#define RINGS_MAX 32
#define SHARED_HEADER_SIZE (PAGE_BYTES_MAX > 8192 ? PAGE_BYTES_MAX : 8192) // Whole pages.

// An agent whose collector has been silent this long slows its timers to one signal a second.
#define HEARTBEAT_TIMEOUT_NS 1500000000

// The start of the memfd. The rings' data follows, and then the heap's table.
struct shared_header {
	// Written by the collector.
	_Atomic int64_t heartbeat;
	_Atomic int64_t guard_heartbeat;  // Of a process that ends its events while it is stopped.
	_Atomic uint32_t dismissed;       // Take no more samples.
	_Atomic uint32_t closed;          // Nothing more will be read.
	_Atomic uint32_t skipped_periods; // Between the samples of a timer.
	_Atomic uint32_t has_events;      // Its perf events may be sending the signal.
	_Atomic uint32_t has_own_calls;   // See own_calls.h.
	_Atomic uint32_t prefers_kernel;  // The same.
	_Atomic uint32_t is_searched; // Those two are final for the modules that it started with.
	_Alignas(64) struct python_layout python;
	struct activity_layout dotnet;
	// Written by the agent.
	_Alignas(64) _Atomic uint32_t rings_used; // A bit each, so that the others need no look.
	_Atomic uint32_t fallback;
	_Atomic uint32_t takes_signal; // Its handler is in place.
	_Atomic uint32_t times_calls;  // Beside perf events, timers sample its system calls.
	_Atomic uint32_t holds_off;    // How many threads need the perf events closed for a moment.
	_Atomic uint64_t lost_samples, lost_ns;
	_Atomic uint64_t lost_custom_samples, lost_custom_weight, lost_marks;
	_Atomic int64_t labels_lost_at; // When a change was first dropped. The collector clears it.
	_Atomic uint32_t paused;
	_Alignas(64) struct shared_heap heap;
	struct {
		_Alignas(64) _Atomic uint64_t head;
		_Alignas(64) _Atomic uint64_t tail;
	} rings[RINGS_MAX];
	struct shared_jvm jvm;
};

_Static_assert(sizeof(struct shared_header) <= SHARED_HEADER_SIZE, "the header overlaps a ring");

static inline size_t shared_size(size_t ring_count)
{
	return SHARED_HEADER_SIZE + ring_count * RING_SIZE;
}

static inline struct ring shared_ring(struct shared_header *shared, size_t index)
{
	return (struct ring){ .head = &shared->rings[index].head,
			      .tail = &shared->rings[index].tail,
			      .data = (uint8_t *)shared + shared_size(index),
			      .size = RING_SIZE,
			      .has_long_records = true };
}

// Fills in the collector's address and returns its length.
static inline socklen_t handshake_address(uint64_t socket, struct sockaddr_un *address)
{
	size_t length = sizeof("\0ringside-") - 1;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX, .sun_path = "\0ringside-" };
	for (int shift = 60; shift >= 0; shift -= 4)
		address->sun_path[length++] = "0123456789abcdef"[socket >> shift & 15];
	return offsetof(struct sockaddr_un, sun_path) + length;
}
