#include "tools/export/json_stream.h"

#include "common/base/text.h"
#include "tools/cli/terminal.h"

#include <inttypes.h>
#include <string.h>

void stream_text(FILE *out, const char *text)
{
	fputc('"', out);
	for (const char *end = text + strlen(text); text < end;) {
		uint32_t character = utf8_next(&text, end);
		char bytes[4];

		if (character == '"' || character == '\\' ||
		    (character <= 0xffff && is_unsafe_on_terminal(character)))
			fprintf(out, "\\u%04x", character);
		else
			fwrite_unlocked(bytes, 1, (size_t)(utf8_put(bytes, character) - bytes),
					out);
	}
	fputc('"', out);
}

void stream_decimal(FILE *out, int64_t value, int places)
{
	uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value, one = 1;

	for (int i = 0; i < places; i++)
		one *= 10;
	uint64_t fraction = size % one;

	fprintf(out, "%s%" PRIu64, value < 0 ? "-" : "", size / one);
	for (; fraction && fraction % 10 == 0; fraction /= 10)
		places--;
	if (fraction)
		fprintf(out, ".%0*" PRIu64, places, fraction);
}
