#include "tools/bucket/keys.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define EXTENSION ".pb.zst"

// Each has room for a period that was asked to last 2 minutes or 2 hours, and ran a little over.
static const struct series all_series[] = {
	{ "up-to-2m", 125 * SECOND },
	{ "up-to-2h", 7205 * SECOND },
	{ "over-2h", INT64_MAX },
};

const struct series *series_find(const char *name, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(all_series); i++)
		if (strlen(all_series[i].name) == length &&
		    !strncmp(all_series[i].name, name, length))
			return &all_series[i];
	return NULL;
}

struct key_word key_word(const char *text)
{
	struct key_word word = { "_" };

	for (size_t i = 0; text[i] && i + 1 < sizeof(word.text); i++) {
		bool is_plain = (isascii(text[i]) && isalnum(text[i])) || text[i] == '-' ||
				(text[i] == '.' && i);

		word.text[i] = is_plain ? text[i] : '_';
	}
	if (series_find(word.text, strlen(word.text)))
		word.text[0] = '_';
	return word;
}

static char *dated(const char *folder, const char *name, size_t length)
{
	return xasprintf("%s%.4s-%.2s-%.2s/%.*s", folder, name, name + 4, name + 6, (int)length,
			 name);
}

char *key_of_profile(const char *prefix, const char *service, const char *host,
		     struct period period)
{
	const struct series *series = all_series;
	struct period_name name = period_name(period);

	// A name rounds both ends outwards.
	while (series->longest != INT64_MAX &&
	       period.end - period.start > series->longest - 2 * MILLISECOND)
		series++;
	char *folder = xasprintf("%s%s/%s/", prefix, key_word(service).text, series->name);
	char *stem = dated(folder, name.text, strlen(name.text) - strlen(EXTENSION));
	char *key = xasprintf("%s_%s" EXTENSION, stem, key_word(host).text);

	free(stem);
	free(folder);
	return key;
}

char *key_before(const char *folder, int64_t time)
{
	struct period_name name = period_name((struct period){ time, PERIOD_OPEN, 0 });

	return dated(folder, name.text, strcspn(name.text, "_"));
}

bool key_parse_name(const char *name, struct period *period, struct key_word *host)
{
	const char *at = name, *end = name + strlen(name);
	struct period_name plain;

	for (int field = 0; at && field < 3; field++)
		at = strchr(at, '_') ? strchr(at, '_') + 1 : NULL;
	if (!at || (size_t)(at - name) + strlen(EXTENSION) > sizeof(plain.text) ||
	    (size_t)(end - at) <= strlen(EXTENSION) || strcmp(end - strlen(EXTENSION), EXTENSION))
		return false;
	size_t length = end - at - strlen(EXTENSION);

	if (length >= sizeof(host->text))
		return false;
	*(char *)mempcpy(host->text, at, length) = '\0';
	strcpy(mempcpy(plain.text, name, at - 1 - name), EXTENSION);
	return period_parse(plain.text, period) && period->end != PERIOD_OPEN;
}
