// What a collector is asked to record. It never changes once the collector has started.
#pragma once

#include "common/base/error.h"
#include "common/profile/measures.h"
#include "common/wire/handshake.h"

#define COLLECTOR_HZ_MIN 1
#define COLLECTOR_HZ_MAX 50000

enum engine {
	ENGINE_AUTO,
	ENGINE_AGENT,
	ENGINE_KERNEL,
};

#define EVENT_TEXT_SIZE 256

// The events of --event, as perf spells them.
struct event_list {
	char texts[EVENT_LIST_MAX][EVENT_TEXT_SIZE];
	size_t count;
};

struct output;

typedef struct output *place_function(void *context, int pid, char *const *arguments,
				      struct output *current);

struct task_news {
	enum {
		TASK_STARTED,
		TASK_EXECUTED, // The process has a new program,
		TASK_LOADED,   // and the loader has come to that program's agent.
		TASK_ENDED,    // The last thread of the process.
	} kind;
	int pid, tid;
	int creator; // Of one that has started: a thread's id, or zero if that is not known.
	int64_t time;
};

typedef void task_observer(void *context, const struct output *output,
			   const struct task_news *news);

struct collector_options {
	unsigned measures; // A MEASURE_BIT() for each.
	struct event_list events;
	uint64_t alloc_interval; // Mean bytes between heap samples; zero for none.
	bool alloc_types, follows_managed_objects;
	bool shows_interpreter; // Its native frames stay, beside those of the code that it runs.
	double hz, wall_hz;
	// Zero for no limit. Of the targets' CPU time, or of one core while they use less.
	double max_overhead;
	// Without that limit: the rates are lowered while threads switch so often that it is dear.
	bool limits_switches;
	bool keeps_wall_rate; // That lowers the CPU rate alone.
	enum engine engine;
	bool stays_outside;     // No process is entered, or asked for anything, whatever it runs.
	enum trigger trigger;   // TRIGGER_NONE for the best that works here.
	const char *agent_path; // Absolute, or NULL if missing. The heap library is beside it.

	// May be NULL. Otherwise it is called when a descendant of a launched command has a new
	// program, before that has any samples. It returns an output to move the process to, with
	// its future descendants, or NULL to leave it in `current`. Of the collector's functions
	// it may call collector_open() alone. The process may have ended by then, and if it had no
	// agent either, `arguments` holds nothing but its name.
	place_function *place;
	task_observer *observe; // May be NULL. It must not call the collector.
	// Launched commands get the library that listens to test frameworks, and each allocation
	// keeps its own time.
	bool seeks_cases;
	void *context;
};

static inline bool options_measure(const struct collector_options *options, enum measure measure)
{
	return options->measures & MEASURE_BIT(measure);
}

// Whether they measure what only the agent can report: the program's calls.
static inline bool options_need_calls(const struct collector_options *options)
{
	return options->measures & (HEAP_MEASURES | MEASURE_BIT(MEASURE_CUSTOM));
}

// The CPU time between a thread's samples.
int64_t options_period(const struct collector_options *options);

// The path of a library that is beside the agent, from malloc.
char *options_library(const struct collector_options *options, const char *name);

int options_check(const struct collector_options *options, struct error *error);
int options_check_agent(const struct collector_options *options, struct error *error);
