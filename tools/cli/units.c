#include "tools/cli/units.h"

#include "common/base/clock.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

// A table of these ends with { 0 }.
struct unit {
	const char *names; // Separated by spaces. The first is the one printed.
	long double scale;
};

static const struct unit time_units[] = {
	{ "ns nsec nanosecond nanoseconds", 1 },
	{ "us \u00b5s \u03bcs usec microsecond microseconds", 1e3 },
	{ "ms msec millisecond milliseconds", 1e6 },
	{ "s sec secs second seconds", 1e9 },
	{ "min m mins minute minutes", 60e9 },
	{ "h hr hrs hour hours", 3600e9 },
	{ "d day days", 86400e9 },
	{ "w week weeks", 604800e9 },
	{ 0 },
};

// As for dd and du: K and KiB are 1024 bytes, and KB is 1000.
static const struct unit size_units[] = {
	{ "B byte bytes", 1 },  { "KiB K Ki", 0x1p10 },
	{ "MiB M Mi", 0x1p20 }, { "GiB G Gi", 0x1p30 },
	{ "TiB T Ti", 0x1p40 }, { "KB", 1e3 },
	{ "MB", 1e6 },          { "GB", 1e9 },
	{ "TB", 1e12 },         { 0 },
};

static const struct unit rate_units[] = { { "Hz /s", 1 }, { "kHz k", 1e3 }, { 0 } };
static const struct unit percent_units[] = { { "%", 1 }, { 0 } };

static const struct unit *find_unit(const struct unit *units, const char *name, size_t length)
{
	for (; units->names; units++) {
		for (const char *known = units->names; *known; known += *known == ' ') {
			size_t known_length = strcspn(known, " ");

			if (known_length == length && !strncasecmp(known, name, length))
				return units;
			known += known_length;
		}
	}
	return NULL;
}

// Reads a decimal number and its unit. Without a unit it is multiplied by `bare_scale`, and refused
// when that is zero. strtod() would also take signs, exponents, hex, "inf" and "nan".
static bool take_quantity(const char **at, const struct unit *units, long double bare_scale,
			  long double *ret)
{
	const char *text = *at + strspn(*at, " ");
	long double number = 0, divisor = 1;
	bool has_digit = false, has_point = false;

	for (; isdigit((unsigned char)*text) || (*text == '.' && !has_point); text++) {
		if (*text == '.') {
			has_point = true;
			continue;
		}
		has_digit = true;
		number = 10 * number + (*text - '0');
		divisor *= has_point ? 10 : 1;
	}
	text += strspn(text, " ");
	size_t length = strcspn(text, "0123456789. ");
	const struct unit *unit = find_unit(units, text, length);
	long double scale = unit ? unit->scale : length ? 0 : bare_scale;

	*ret = number * scale / divisor;
	*at = text + length + strspn(text + length, " ");
	return has_digit && scale > 0;
}

static int parse_quantity(const char *text, const struct unit *units, const char *expected,
			  long double *ret, struct error *error)
{
	const char *at = text;

	if (!take_quantity(&at, units, 1, ret) || *at)
		return fail(error, EINVAL, "'%s' is not %s", text, expected);
	return *ret < INT64_MAX ? 0 : fail(error, ERANGE, "'%s' is too large", text);
}

int parse_count(const char *text, uint64_t *ret, struct error *error)
{
	long double count;
	int err = parse_quantity(text, (struct unit[]){ { 0 } }, "a whole number", &count, error);

	if (err)
		return err;
	*ret = (uint64_t)count;
	return *ret == count ? 0 : fail(error, EINVAL, "'%s' is not a whole number", text);
}

int parse_duration(const char *text, int64_t *ret, struct error *error)
{
	const char *at = text;
	long double sum = 0, part;

	do {
		if (!take_quantity(&at, time_units, !strcmp(text, "0"), &part))
			return fail(
				error, EINVAL,
				"'%s' is not a duration with a unit, such as 500ms, 30s, 1.5h or 7d",
				text);
		sum += part;
	} while (*at);
	if (!(sum < INT64_MAX))
		return fail(error, ERANGE, "'%s' is too long", text);
	*ret = llroundl(sum);
	return 0;
}

int parse_size(const char *text, uint64_t *ret, struct error *error)
{
	long double size;
	int err =
		parse_quantity(text, size_units, "a size such as 4096, 512K or 2GiB", &size, error);

	if (!err)
		*ret = (uint64_t)llroundl(size);
	return err;
}

int parse_percent(const char *text, double *ret, struct error *error)
{
	long double percent;
	int err = parse_quantity(text, percent_units, "a percentage such as 10% or 0.5%", &percent,
				 error);

	if (!err)
		*ret = (double)(percent / 100);
	return err;
}

int parse_rate(const char *text, double *ret, struct error *error)
{
	long double rate;
	int err = parse_quantity(text, rate_units, "a rate such as 997 or 10kHz", &rate, error);

	if (err)
		return err;
	*ret = (double)rate;
	return *ret > 0 ? 0 : fail(error, ERANGE, "the rate must be above zero");
}

struct formatted format_count(int64_t count)
{
	struct formatted result;
	char digits[24], *to = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRId64, count);

	for (int i = 0; i < length; i++) {
		if (i > (count < 0) && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	*to = '\0';
	return result;
}

// Three digits or so, in the first of the units up to `last` that keeps the number under 1000.
static struct formatted format_scaled(long double value, const struct unit *units, size_t last)
{
	struct formatted result;
	size_t at = 0;

	while (at < last && fabsl(value) / units[at].scale >= 999.5)
		at++;
	double scaled = (double)(value / units[at].scale), size = fabs(scaled);
	int decimals = size >= 99.95 || (!at && scaled == floor(scaled)) ? 0
		       : size >= 9.995                                   ? 1
									 : 2;

	snprintf(result.text, sizeof(result.text), "%.*f %.*s", decimals, scaled,
		 (int)strcspn(units[at].names, " "), units[at].names);
	return result;
}

static struct formatted format_nanoseconds(long double nanoseconds)
{
	const size_t days = 6;

	return format_scaled(nanoseconds, time_units, days);
}

struct formatted format_duration(int64_t nanoseconds)
{
	return format_nanoseconds(nanoseconds);
}

struct formatted format_size(int64_t bytes)
{
	const size_t tebibytes = 4;

	return format_scaled(bytes, size_units, tebibytes);
}

struct formatted format_percent(double part, double whole)
{
	struct formatted result;

	snprintf(result.text, sizeof(result.text), "%.1f%%", whole != 0 ? 100 * part / whole : 0);
	return result;
}

struct formatted format_time(int64_t unix_nanoseconds)
{
	struct formatted result = { "" };
	time_t seconds = unix_nanoseconds / SECOND;
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(result.text, sizeof(result.text), "%F %T %z", &local);
	return result;
}

struct formatted format_value(int64_t value, const char *unit)
{
	const struct unit *time_unit = find_unit(time_units, unit, strlen(unit));

	if (time_unit)
		return format_nanoseconds(value * time_unit->scale);
	return strcmp(unit, "bytes") ? format_count(value) : format_size(value);
}
