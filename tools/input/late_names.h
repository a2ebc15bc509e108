// Gives names and source lines to the frames that a profile of stripped binaries left without.
#pragma once

#include "common/profile/profile.h"
#include "tools/input/debug_sources.h"

// May replace `*profile`. The caller destroys what is there afterwards, also after a failure.
int add_late_names(struct profile **profile, struct debug_sources *sources, struct error *error);
