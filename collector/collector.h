// The collector: follows a tree of processes and turns their samples into a profile.
// docs/architecture.md shows the way a sample travels.
#pragma once

#include "collector/loop/loop.h"
#include "common/base/error.h"
#include "common/profile/profile.h"
#include "common/wire/meeting.h"

#include <signal.h>

#define COLLECTOR_HZ_MIN 1
#define COLLECTOR_HZ_MAX 50000

enum engine {
	ENGINE_AUTO,
	ENGINE_AGENT,
	ENGINE_KERNEL,
};

struct collector_options {
	bool cpu, wall;
	double hz, wall_hz;
	enum engine engine;
	enum trigger trigger;   // TRIGGER_NONE for the best that works here.
	const char *agent_path; // Absolute.
	int journal_fd;         // Borrowed; -1 for none.
};

struct collector;

// The profile is the collector's to fill until collector_finish(). Signals that the caller wants to
// read from a descriptor must already be blocked, because this starts a thread.
int collector_create(const struct collector_options *options, struct profile *profile,
		     struct collector **ret, struct error *error);

// Takes the last samples, completes the profile and frees the collector. Processes that are still
// running go on unprofiled.
void collector_finish(struct collector *collector);

// Starts the command with the given signal mask, and otherwise as we were started. The caller reaps
// it, and its orphans too. If it is the command that cannot start, `*exec_failed` is set.
int collector_launch(struct collector *collector, char *const *arguments, const sigset_t *mask,
		     int *pid, bool *exec_failed, struct error *error);

// Whether `pid` is a living process with a program to profile.
int collector_check_target(int pid, struct error *error);

// Whether we may read where its threads wait, which wall time needs.
int collector_check_stacks(int pid, struct error *error);

// Whether collector_attach() will inject the agent, and sample with signals.
bool collector_will_inject(const struct collector *collector);

// Follows a process that has passed collector_check_target().
int collector_attach(struct collector *collector, int pid, struct error *error);

// For the caller's own descriptors: a request that is done ends collector_step()'s wait.
struct loop *collector_loop(struct collector *collector);

// Waits, until `deadline` at the latest, and then does what is due.
void collector_step(struct collector *collector, int64_t deadline);

// The whole job was stopped, target and all, so the pause that just ended was no stall.
void collector_resume(struct collector *collector);

struct collector_progress {
	uint64_t samples, lost;
	size_t processes;
	int64_t cpu_ns;
};

struct collector_progress collector_progress(const struct collector *collector);
