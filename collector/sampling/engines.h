// Decides who samples each process, its agent or the kernel.
#pragma once

#include "collector/sampling/injected.h"

struct engines;

struct engines *engines_create(const struct collector_options *options,
			       struct capabilities capabilities, struct thread_events *events,
			       struct agents *agents);
void engines_destroy(struct engines *engines);

// Opens the socket for agents, unless it is open. With TRIGGER_NONE they take no samples, and only
// report what the program calls.
int engines_expect_agents(struct engines *engines, enum trigger trigger, struct error *error);

// The same. Where perf is refused, each process is then injected once it has used some CPU time.
int engines_allow_injection(struct engines *engines, struct binaries *binaries,
			    enum trigger trigger, struct error *error);

struct injected *engines_injected(const struct engines *engines); // NULL before that.

// Whether new programs go straight to the kernel, as they do from the start with ENGINE_KERNEL.
void engines_prefer_kernel(struct engines *engines, bool prefers_kernel);

// The plan is for whoever reads an unfinished recording. The end replaces it with what was used.
void engines_describe_plan(const struct engines *engines, struct profile *profile);
void engines_describe_use(const struct engines *engines, struct output *output);

// For a command that is to have the agent. The kernel samples it until that is ready, and after
// that its own time, if we may see that.
void engines_sample_launched(struct engines *engines, struct process *process);

// Gives the process to the kernel engine. `reason`, if not NULL, is noted in the profile.
int engines_use_kernel(struct engines *engines, struct process *process, const char *reason);

// The same until an agent says hello.
void engines_use_kernel_meanwhile(struct engines *engines, struct process *process,
				  const char *reason);

// An image is a process from its fork or its exec. After an exec, `parent` is the process itself.
void engines_start_image(struct engines *engines, struct process *process,
			 const struct process *parent);
void engines_end_image(struct process *process);
void engines_accept_agent(struct engines *engines, struct process *process);
void engines_note_binary(struct engines *engines, struct process *process, struct binary *binary);
void engines_note_move(struct process *process, struct output *from);

// Whether the process is sampled, but only while it runs user code.
bool engines_miss_kernel_time(const struct engines *engines, const struct process *process);

// After each pass. Returns when it wants the next.
int64_t engines_step(struct engines *engines, struct tasks *tasks);
