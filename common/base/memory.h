// Allocation for the collector and the tools. Running out of memory ends ringside with a message,
// so callers bound what they take from input instead of checking every call.
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

// For what a library has allocated.
void *xchecked(void *block) __attribute__((returns_nonnull));

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
