// What ringside says when a recording ends. All of it goes to standard error.
#pragma once

#include "common/profile/profile.h"
#include "tools/recording/rotation.h"

// What makes the profile less than whole.
void print_recording_warnings(const struct profile *profile);

// The totals, the hottest functions and what to type next, if the reports can read the file.
void print_recording_summary(const struct profile *profile, const char *path, bool is_readable);

// The same for a folder, whose profiles are no longer at hand.
void print_rotation_summary(const struct rotation *rotation, uint64_t samples, const char *path);

// One line under "Next:". `file` is already quoted.
void print_next_command(const char *command, const char *file, const char *purpose);
