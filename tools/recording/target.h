#pragma once

#include "tools/cli/options.h"

// A process id as typed. Anything else is a usage error of `command`.
int parse_target(const struct command *command, const char *text);
