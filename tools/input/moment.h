// The value of --from or --to.
#pragma once

#include "common/profile/read/read.h"

struct moment {
	enum {
		MOMENT_NONE,
		MOMENT_ABSOLUTE,    // Unix nanoseconds: "2031-03-09T14:05Z", "-10m", "now".
		MOMENT_AFTER_START, // Since the start of the recording: "+2.5s".
		MOMENT_TIME_OF_DAY, // Since midnight on the local clock: "14:05".
	} kind;
	int64_t nanoseconds;
};

int moment_parse(const char *text, int64_t now, struct moment *ret, struct error *error);

static inline bool moment_needs_span(const struct moment *moment)
{
	return moment->kind == MOMENT_AFTER_START || moment->kind == MOMENT_TIME_OF_DAY;
}

// `span` is when the recording ran. A time of day is the latest one inside it, or else the nearest;
// when both are times of day, `to` is the first one after `from`. If the span `ends_now`, as a
// bucket's does, the nearest is never one that is yet to come.
struct time_range moments_resolve(const struct moment *from, const struct moment *to,
				  struct time_range span, bool ends_now);
