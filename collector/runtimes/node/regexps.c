#include "collector/runtimes/node/regexps.h"

#include "common/base/text.h"

#include <stdio.h>

#define AT_REGEXP_DATA 24 // Up to Node 22 the argument is the RegExp, and later its data.
#define AT_WRAPPER_CODE 8

// The data has a tag, the pattern and the flags, and later the code for each width of text.
#define DATA_CODE_FIRST 5
#define DATA_CODE_END 10

#define PATTERN_SHOWN 100        // Characters.
#define FLAG_LETTERS "gimyusldv" // In the order of their bits.

static uint64_t data_word(struct v8 *v8, uint64_t data, size_t index)
{
	return object_word(v8, data, sizeof(uint64_t) * index);
}

static bool holds(struct v8 *v8, uint64_t data, const struct v8_code *code)
{
	for (size_t i = DATA_CODE_FIRST; i < DATA_CODE_END; i++) {
		uint64_t word = data_word(v8, data, i);

		if (word == code->object || object_word(v8, word, AT_WRAPPER_CODE) == code->object)
			return true;
	}
	return false;
}

static uint64_t add_name(struct binary *names, const char *pattern, uint32_t flags)
{
	const char *cut = pattern, *end = pattern + strlen(pattern);
	char name[NAMED_TEXT_MAX];

	for (int i = 0; i < PATTERN_SHOWN && cut < end; i++)
		utf8_next(&cut, end);
	char *to = name + snprintf(name, sizeof(name), "RegExp /%.*s%s/", (int)(cut - pattern),
				   pattern, cut < end ? "…" : "");

	for (size_t i = 0; FLAG_LETTERS[i]; i++)
		if (flags >> i & 1)
			*to++ = FLAG_LETTERS[i];
	*to = '\0';
	return named_code_offset(
		named_code_add(names,
			       &(struct code_name){ .name = name, .kind = FRAME_APPLICATION }),
		0);
}

// A pattern that the program has put together may hold its data, which a profile must not.
static uint64_t read_name(struct binary *names, struct v8 *v8, uint64_t data)
{
	char pattern[NAMED_TEXT_MAX];
	size_t at = 2;

	at += !is_object(data_word(v8, data, at));
	uint64_t source = data_word(v8, data, at++);

	at += is_object(data_word(v8, data, at));
	uint64_t flags = data_word(v8, data, at);

	return is_interned_string(v8, source) && is_integer(flags) &&
			       string_text(v8, source, pattern)
		       ? add_name(names, pattern, (uint32_t)integer_of(flags))
		       : 0;
}

bool regexp_frame(struct binary *names, struct v8 *v8, const struct v8_code *code,
		  uint64_t argument, uint64_t *frame)
{
	uint64_t inner =
		v8_constant(v8, VERSION_MAJOR) < 13 ? object_word(v8, argument, AT_REGEXP_DATA) : 0;
	uint64_t data = is_object(inner) ? inner : argument;

	if (!holds(v8, data, code))
		return false;
	*frame = read_name(names, v8, data);
	return true;
}
