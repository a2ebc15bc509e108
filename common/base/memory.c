#include "common/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *xchecked(void *block)
{
	if (!block) {
		fputs("ringside: out of memory\n", stderr);
		_exit(2);
	}
	return block;
}

void *xcalloc(size_t count, size_t size)
{
	return xchecked(calloc(count ? count : 1, size));
}

void *xreallocarray(void *block, size_t count, size_t size)
{
	return xchecked(reallocarray(block, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
	return xchecked(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return xchecked(length < 0 ? NULL : text);
}
