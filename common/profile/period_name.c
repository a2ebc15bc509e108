#include "common/profile/period_name.h"

#include "common/base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define YEAR_MAX 2200                       // Nanoseconds last until 2262,
#define LENGTH_DIGITS_MAX 12                // and this is 32 years.
#define START_SHAPE "00000000T000000.000Z_" // A zero stands for any digit.

struct period_name period_name(struct period period)
{
	int64_t start = period.start / MILLISECOND;
	time_t seconds = start / 1000;
	char length[24] = "open";
	struct period_name name;
	struct tm date = { 0 };

	gmtime_r(&seconds, &date);
	size_t used = strftime(name.text, sizeof(name.text), "%Y%m%dT%H%M%S", &date);

	if (period.end != PERIOD_OPEN)
		snprintf(length, sizeof(length), "%" PRId64 "ms",
			 period.end / MILLISECOND + 1 - start);
	snprintf(name.text + used, sizeof(name.text) - used, ".%03dZ_%s_%08" PRIx32 ".pb.zst",
		 (int)(start % 1000), length, period.id);
	return name;
}

static int64_t number(const char *digits, size_t count, int base)
{
	int64_t value = 0;

	for (const char *c = digits; c < digits + count; c++)
		value = value * base + (*c <= '9' ? *c - '0' : *c - 'a' + 10);
	return value;
}

static bool take_start(const char **at, int64_t *ret)
{
	const char *name = *at;

	for (const char *shape = START_SHAPE; *shape; shape++, ++*at)
		if (*shape == '0' ? **at < '0' || **at > '9' : **at != *shape)
			return false;
	struct tm date = { .tm_year = (int)number(name, 4, 10) - 1900,
			   .tm_mon = (int)number(name + 4, 2, 10) - 1,
			   .tm_mday = (int)number(name + 6, 2, 10),
			   .tm_hour = (int)number(name + 9, 2, 10),
			   .tm_min = (int)number(name + 11, 2, 10),
			   .tm_sec = (int)number(name + 13, 2, 10) };
	struct tm normal = date;

	if (date.tm_year < 70 || date.tm_year > YEAR_MAX - 1900)
		return false;
	*ret = timegm(&normal) * SECOND + number(name + 16, 3, 10) * MILLISECOND;
	return normal.tm_mon == date.tm_mon && normal.tm_mday == date.tm_mday &&
	       normal.tm_hour == date.tm_hour && normal.tm_min == date.tm_min;
}

static bool take(const char **at, const char *text)
{
	bool is_there = !strncmp(*at, text, strlen(text));

	*at += is_there ? strlen(text) : 0;
	return is_there;
}

bool period_parse(const char *name, struct period *ret)
{
	if (!take_start(&name, &ret->start))
		return false;
	ret->end = PERIOD_OPEN;
	if (!take(&name, "open_")) {
		size_t digits = strspn(name, "0123456789");

		if (!digits || digits > LENGTH_DIGITS_MAX || *name == '0')
			return false;
		ret->end = ret->start + number(name, digits, 10) * MILLISECOND;
		name += digits;
		if (!take(&name, "ms_"))
			return false;
	}
	if (strspn(name, "0123456789abcdef") != 8)
		return false;
	ret->id = (uint32_t)number(name, 8, 16);
	return !strcmp(name + 8, ".pb.zst");
}
