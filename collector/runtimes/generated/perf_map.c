// Lines of "ADDRESS SIZE NAME". The numbers are hex, with or without 0x, and the name has spaces.
// They carry no time, but the file's own dates the last of them.
#include "collector/runtimes/generated/listing.h"
#include "common/base/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define LONG_LINE "it has a line of more than 64 KB"

// Takes the number and the blanks after it.
static bool take_hex(struct text_span *text, uint64_t *value)
{
	const char *at = text->start;

	if (text->end - at > 2 && at[0] == '0' && (at[1] | 0x20) == 'x')
		at += 2;
	const char *first = at;

	for (*value = 0; at < text->end && isxdigit((uint8_t)*at) && !(*value >> 60); at++)
		*value = *value << 4 | (unsigned)(*at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10);
	*text = text_trimmed((struct text_span){ at, text->end });
	return at > first && text->start > at;
}

static void add_line(struct listing *listing, struct text_span line, int64_t time)
{
	char name[NAMED_TEXT_MAX + 1];
	struct code_piece piece = { .time = time,
				    .name = { .name = name, .kind = FRAME_APPLICATION },
				    .is_raw = true };

	if (line.start == line.end)
		return;
	if (!take_hex(&line, &piece.address) || !take_hex(&line, &piece.size)) {
		listing_report(listing, "it has lines that are not ADDRESS SIZE NAME");
		return;
	}
	size_t length = MIN((size_t)(line.end - line.start), NAMED_TEXT_MAX);

	*(char *)mempcpy(name, line.start, length) = '\0';
	code_map_add(listing->map, &piece);
}

size_t perf_map_parse(struct listing *listing, const uint8_t *bytes, size_t size)
{
	const char *at = (const char *)bytes, *end = at + size;

	for (const char *stop; (stop = memchr(at, '\n', (size_t)(end - at))); at = stop + 1) {
		struct text_span rest = { at, stop }, line;

		if (listing->is_skipping || stop - at > PERF_MAP_LINE_MAX)
			listing_report(listing, LONG_LINE);
		else if (text_next_line(&rest, &line))
			add_line(listing, text_trimmed(line),
				 stop + 1 == end ? listing->written_at : 0);
		listing->is_skipping = false;
	}
	listing->is_skipping |= end - at > PERF_MAP_LINE_MAX;
	if (listing->is_skipping)
		listing_report(listing, LONG_LINE);
	return listing->is_skipping ? size : size - (size_t)(end - at);
}
