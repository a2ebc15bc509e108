// --push: a recording's finished files also go elsewhere. Whatever becomes of them there, they stay
// on the disk and the exit status is the same. Without --push, all of this does nothing.
#pragma once

#include "tools/push/spool.h"

extern const struct cli_option pushing_options[]; // For a struct push_settings.

// All zeros pushes nothing.
struct pushing {
	const struct push_settings *settings;
	struct target *target;
	struct spool *spool; // If it rotates.
};

// `folder` is NULL unless it rotates.
int pushing_prepare(struct pushing *pushing, const struct push_settings *settings,
		    const char *folder, struct error *error);
void pushing_free(struct pushing *pushing);

// Call it often, but not before the command has been launched.
void pushing_step(struct pushing *pushing);

// One of these two, at the end. `path` is where the profile has been saved, and `is_readable`
// says whether ringside can read that format.
void pushing_finish_folder(struct pushing *pushing, const char *folder, bool quiet);
void pushing_finish_profile(struct pushing *pushing, const struct profile *profile,
			    const char *path, bool is_readable, bool quiet);
