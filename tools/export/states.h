// The threads' states as markers, for a viewer that has no other way to show them.
#pragma once

#include "tools/export/threads.h"

typedef VEC(struct profile_marker) state_list;

// Adds one for each stretch of wall time that a thread spent in one state.
void export_states(const struct export_threads *threads, const struct frames *frames,
		   state_list *states);
