// The options that choose which samples a report shows.
#pragma once

#include "common/merge/filter.h"
#include "tools/cli/options.h"
#include "tools/input/grouping.h"
#include "tools/input/moment.h"

// All zeros selects everything.
struct selection {
	const char *type;
	bool type_is_inherited; // From the first of two inputs that are compared.
	struct moment from, to;
	struct filter filter;
	struct grouping grouping; // If given, the report needs no more than it does.
	bool totals_only;         // Of each stack, whatever else the report could use.
	size_t most_events;     // If not zero, a longer timeline is of no use, and may be dropped.
	cli_list debug_folders; // A file among them stands for itself.
};

extern const struct cli_option selection_options[];

#define SELECTION_GROUP(settings)                                                                  \
	{                                                                                          \
		"Selection", selection_options, offsetof(settings, selection)                      \
	}

// For a report that keeps each thread unless it is told not to.
#define TOTALS_OPTION(settings)                                                                    \
	{                                                                                          \
		"totals", 0, NULL,                                                                 \
			"keep only each stack's totals, with no threads, labels\n"                 \
			"or timeline, so that any number of files fits in memory",                 \
			cli_flag, offsetof(settings, selection.totals_only)                        \
	}

// Lets the files of --binary name their frames too. Borrows the paths.
void selection_add_binaries(struct selection *selection, const cli_list *paths);

void selection_free(struct selection *selection);

// Whether it can leave samples out.
bool selection_narrows(const struct selection *selection);
