#include "tools/remote/variables.h"

#include "common/base/text.h"
#include "tools/remote/url.h"

#include <errno.h>
#include <string.h>

const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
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
		struct text_pair pair = { url_decode(key.start, key.end),
					  url_decode(value.start, value.end) };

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
