// Node.js. V8 writes a perf map when it is given the option, and keeps frame pointers.
#pragma once

#include "collector/runtimes/generated/generated.h"

extern const struct runtime node_runtime;

name_tidier node_tidy_name;
