// What `record` and `attach` share: their options, and a recording from its first check to its
// summary.
#pragma once

#include "collector/collector.h"
#include "tools/cli/options.h"
#include "tools/export/export.h"
#include "tools/recording/progress.h"

#include <sys/signalfd.h>

struct recording_modes {
	bool cpu, wall;
};

struct recording_settings {
	const char *output;
	struct recording_modes modes;
	double hz, wall_hz;
	enum engine engine;
	enum trigger trigger;
	cli_list metadata;
	bool quiet;
};

extern const struct recording_settings recording_defaults;
extern const struct cli_option recording_options[];

struct recording {
	const struct recording_settings *settings;
	const struct exporter *exporter;
	char *journal_path, *agent_path;
	int signal_fd;
	sigset_t original_mask;
	struct loop_request signalled;
	struct profile *profile;
	struct disk *disk;
	struct collector *collector;
	struct output *output;
	int64_t reaped_cpu; // Of the command and its orphans. Whoever reaps them adds it up.
	struct progress progress;
	bool was_stopped; // Along with the command, which is to go on when we do.
};

// Finds out whether the output can be written, and starts the collector. `signals` are blocked, and
// come through recording_take_signal(). On failure there is nothing to abandon.
int recording_start(struct recording *recording, const struct recording_settings *settings,
		    const char *command_line, const sigset_t *signals, struct error *error);

// Records until `deadline` or a signal at the latest.
void recording_step(struct recording *recording, int64_t deadline);
bool recording_take_signal(struct recording *recording, struct signalfd_siginfo *signal);

// One of these two ends it. The first writes the profile and prints the summary.
int recording_finish(struct recording *recording, struct error *error);
void recording_abandon(struct recording *recording);

// The agent's absolute path, from malloc, or NULL.
char *recording_find_agent(void);
