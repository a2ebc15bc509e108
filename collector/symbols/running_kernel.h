// Names for addresses in the kernel that we run on.
#pragma once

#include <stdint.h>

struct running_kernel;

struct running_kernel *running_kernel_create(void);
void running_kernel_destroy(void *kernel);

// NULL if it is unknown, or hidden from us. The name lasts until the next call.
const char *running_kernel_find(struct running_kernel *kernel, uint64_t address);
