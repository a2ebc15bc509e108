#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>

int fail(struct error *error, int code, const char *format, ...)
{
	struct error filled; // The arguments may point into *error.
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(filled.text, sizeof(filled.text), format, arguments);
	va_end(arguments);
	*error = filled;
	return -code;
}
