// What every report starts with: its INPUT operands read, selected from and merged into one
// profile. Files are merged one at a time, so memory follows the result and not the number of
// files.
#pragma once

#include "tools/input/intervals.h"
#include "tools/input/selection.h"

#define INPUT_HELP                                                                                 \
	"An INPUT is a profile (ringside's, pprof, folded stacks, perf.data or the text of\n"      \
	"perf script), a folder of them, s3://BUCKET/PREFIX, or - for standard input.\n"           \
	"Several are merged.\n"

// What a report does not ask for may be left out.
enum input_needs {
	NEEDS_LABELS = 1,
	NEEDS_TIMELINE = 2,
	NEEDS_ARGUMENTS = 4, // Those in the command line that version 0.1.0 stored unasked.
	SHOWS_HEALTH = 8,    // The report itself holds health_warnings(), so none is printed.
	VISITS_ONLY = 16,    // The needs are the visitor's. The result has totals, but no stacks.
};

struct input {
	struct profile *profile;
	uint32_t type; // The selected one.
	size_t file_count;
	size_t skipped_count;    // Files in a folder that could not be read.
	size_t unfinished_count; // Files whose recording is still running or was cut short.
	bool narrowed;           // The selection may have left samples out.
	bool has_range;          // By time.
	bool has_lost_timeline;  // It passed the selection's `most_events`.

	// Only with a grouping, and then for input_free().
	group_keys keys;
	struct time_axis axis; // It has no intervals unless time is a key.
	portions portions;     // Of the selected type. They add up to its samples.
};

void input_free(struct input *input);

// Prints its own warnings. On failure it prints the reason and returns false. Frees what
// `selection` holds; the caller destroys `ret->profile`.
bool input_read(const struct command *command, struct cli_operands operands,
		struct selection *selection, unsigned needs, struct input *ret);

// Is shown each file's profile, cut to the selected time but not yet filtered.
struct input_visitor {
	void (*visit)(void *context, const struct profile *profile);
	void *context;
	void (*forget)(
		void *context); // May be NULL. Those shown so far are not selected after all.
};

// As input_read(), but leaves `selection` for another use. `visitor` may be NULL.
bool input_read_each(const struct command *command, struct cli_operands operands,
		     struct selection *selection, unsigned needs,
		     const struct input_visitor *visitor, struct input *ret);
