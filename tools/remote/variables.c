#include "tools/remote/variables.h"

#include "common/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

// A % that starts no escape, or that of a zero, stands for itself. libcurl could do this, but
// every recording reads such a list, and few load libcurl.
static char *decode(const char *start, const char *end)
{
	char *decoded = xcalloc(end - start + 1, 1), *to = decoded;

	for (const char *at = start; at < end; at++, to++) {
		if (*at == '%' && end - at > 2 && isxdigit((unsigned char)at[1]) &&
		    isxdigit((unsigned char)at[2]))
			*to = (char)strtoul((char[]){ at[1], at[2], 0 }, NULL, 16);
		if (*to)
			at += 2;
		else
			*to = *at;
	}
	return decoded;
}

static struct text_span bare(const char *start, const char *end)
{
	while (end > start && (end[-1] == '\r' || end[-1] == '\n')) // As read from a file.
		end--;
	return text_trimmed((struct text_span){ start, end });
}

int pairs_parse(const char *text, text_pairs *ret, struct error *error)
{
	*ret = (text_pairs){ 0 };
	for (const char *end; *text; text = end + (*end == ',')) {
		end = strchrnul(text, ',');
		struct text_span item = bare(text, end);
		const char *equals = memchr(item.start, '=', item.end - item.start);

		if (item.start == item.end)
			continue;
		if (!equals || equals == item.start) {
			size_t number = ret->count + 1;

			pairs_free(ret);
			return fail(error, EINVAL,
				    "item %zu is not KEY=VALUE; write a comma in a value as %%2C",
				    number);
		}
		struct text_span key = bare(item.start, equals), value = bare(equals + 1, item.end);
		struct text_pair pair = { decode(key.start, key.end),
					  decode(value.start, value.end) };

		vec_push(ret, pair);
	}
	return 0;
}

void pairs_free(text_pairs *pairs)
{
	vec_each(pair, pairs) {
		free(pair->key);
		free(pair->value);
	}
	vec_free(pairs);
}
