// The collector's state, shared by its own parts and by nobody else. All of it belongs to the
// thread that drains the rings.
#pragma once

#include "collector/collector.h"
#include "collector/output/batch.h"
#include "collector/processes/tasks.h"
#include "collector/sources/agents.h"
#include "collector/sources/perf.h"

#include <sys/resource.h>

#define STACK_DEPTH_MAX 16384

// Frames that stand for something other than code.
enum mark {
	MARK_TRUNCATED,
	MARK_UNKNOWN,
	MARK_KERNEL,
	MARK_UNSAMPLED,
	MARK_LOST,
	MARK_PROFILER,
	MARK_COUNT,
};

// See sampling/engines.c.
struct engines {
	int perf_refusal; // Zero, or the errno with which perf is refused.
	bool may_see_kernel;
	bool awaits_exec;  // New events are to start with the launched command, not with our child.
	bool has_doorbell; // The tracker wakes us when the target uses CPU time.
	enum trigger trigger; // The one that agents are asked to use.
	struct perf_rings *track_rings, *sample_rings, *system_rings;
	VEC(struct follower *) trackers;
	struct follower *system; // Samples the kernel's time where agents sample the user's.
	struct table followers_by_id;
	struct follower *burst;
	uint32_t burst_serial;
	int64_t burst_allowed_at;
	int64_t look_for_tracers_at;
	bool used_agent, used_kernel, used_timer, used_perf;
};

struct collector {
	struct collector_options options;
	int64_t period;
	struct rlimit descriptor_limit; // As we were given it, and as the command is to have it.
	struct profile *profile;
	struct loop *loop;
	struct scribe *scribe;

	struct merge merge;
	struct agents *agents; // NULL while none is expected.
	struct loop_request greeted;
	struct engines engines;
	struct injected *injected; // NULL unless an agent is injected.
	struct wall *wall;         // NULL unless wall time is recorded.

	struct table processes;
	struct table older_children; // Of an attached process. They are no part of the recording.
	struct binaries *binaries;
	bool is_tracked; // perf has reported every fork, mapping and exit.
	struct identity launched;

	struct batch *batch;
	uint32_t batch_serial;
	struct profile_figures submitted;
	struct binary *kernel, *marks[MARK_COUNT];
	struct frame frames[STACK_DEPTH_MAX]; // The stack being unwound.

	int64_t charged;        // All CPU time in the profile.
	int64_t reaped_before;  // Used by children that this process had before it became ringside.
	int64_t unsampled;      // The part of it that is marked so.
	int64_t surplus;        // Charged to processes that have ended, beyond their accounts.
	int64_t kernel_lost_ns; // Dropped by the kernel's rings, and not charged yet.

	int64_t drained_at, busy_at, drain_at, review_at, submit_at, due_at;
};
