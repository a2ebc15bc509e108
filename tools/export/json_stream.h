// Writes JSON as it goes, for output too large to hold as json-c's objects.
#pragma once

#include <stdint.h>
#include <stdio.h>

// A quoted string that is also safe on a terminal.
void stream_text(FILE *out, const char *text);

// `value` divided by ten to the power of `places`, exactly.
void stream_decimal(FILE *out, int64_t value, int places);

// `"name":[...]`, in which `element` is a statement that writes the element at index `i`.
#define stream_array(out, name, count, element)                                                    \
	do {                                                                                       \
		fputs("\"" name "\":[", out);                                                      \
		for (size_t i = 0; i < (count); i++) {                                             \
			if (i)                                                                     \
				fputc_unlocked(',', out);                                          \
			element;                                                                   \
		}                                                                                  \
		fputc(']', out);                                                                   \
	} while (0)
