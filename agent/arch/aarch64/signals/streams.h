// stdio reaches libc's read and write past the interposed ones, so its tables of functions are made
// to keep the descriptor as they do.
#pragma once

#include "agent/base/modules.h"

bool streams_keep_calls(const struct module *libc);
