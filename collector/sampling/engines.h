// Decides who samples each process, its agent or the kernel, and owns the perf events.
#pragma once

#include "collector/state.h"

// Finds out what the kernel permits, and checks the options against it.
int engines_init(struct collector *collector, struct error *error);

// After the loop is gone.
void engines_deinit(struct collector *collector);

// The plan is for whoever reads an unfinished recording. The end replaces it with what was used.
void engines_describe_plan(const struct collector *collector, struct profile *profile);
void engines_describe_use(struct output *output);
void engines_note_agent(struct process *process); // Its output uses the agent, if it does.

// Closes the events that the next two opened for it.
void engines_end_output(struct collector *collector, struct output *output);

// Has perf report what the thread and its future offspring do. Where perf is refused, does nothing.
int engines_track(struct collector *collector, struct output *output, int tid, bool is_launched);

// Has the kernel sample its own time in the thread and its future offspring, if we may see that.
void engines_sample_system(struct collector *collector, struct output *output, int tid);

// Gives the process to the kernel engine. `reason`, if not NULL, is noted in the profile.
int engines_use_kernel(struct collector *collector, struct process *process, const char *reason);

// An image is a process from its fork or its exec. After an exec, `parent` is the process itself.
void engines_start_image(struct collector *collector, struct process *process,
			 const struct process *parent);
void engines_end_image(struct process *process);
void engines_meet_agent(struct collector *collector, struct process *process);
void engines_start_thread(struct collector *collector, struct thread *thread,
			  const struct thread *creator);
void engines_end_thread(struct collector *collector, struct thread *thread, int64_t time);

// Two events may sample one thread for a while. This picks the one that counts.
bool engines_want_sample(const struct collector *collector, const struct thread *thread,
			 const struct task_event *event);

// Whether the process is sampled, but only while it runs user code.
bool engines_miss_kernel_time(const struct collector *collector, const struct process *process);

// After each pass. Returns when it wants the next.
int64_t engines_review(struct collector *collector);

// Why perf is refused and what would cure it, as a sentence without its full stop. From malloc.
char *engines_explain_refusal(int code);
