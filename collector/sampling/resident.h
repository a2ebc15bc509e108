// The counter of each process's resident memory.
#pragma once

#include "collector/state.h"

// Between passes: reads it if that is due, and returns when it next is.
int64_t resident_review(struct collector *collector);
