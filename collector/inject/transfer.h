// A stop ends a blocking write, and a few kinds of read, with a short count once they have made
// progress. Programs that use no signals do not expect that.
#pragma once

#include "collector/inject/tracee.h"

// If the thread was cut short, arranges that when released it transfers the rest and returns the
// sum. It must have room for a frame.
void transfer_resume(struct tracee *tracee);
