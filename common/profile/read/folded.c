// Folded stacks: on each line the frames, root first and joined by semicolons, then a count.
#include "common/base/text.h"
#include "common/profile/read/reading.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#define QUOTED_LENGTH 60

struct folded {
	struct reading *reading;
	VEC(uint32_t) locations; // For each string, once it is known.
};

// Takes "12", "-12" and "12.00".
static bool parse_count(struct text_span word, int64_t *ret)
{
	bool negative = word.start < word.end && *word.start == '-';
	const char *digits = word.start + negative, *at = digits;

	for (*ret = 0; at < word.end && isdigit((unsigned char)*at); at++)
		if (__builtin_mul_overflow(*ret, 10, ret) ||
		    __builtin_add_overflow(*ret, *at - '0', ret))
			return false;
	if (at == digits)
		return false;
	if (at < word.end && *at == '.')
		while (++at < word.end && *at == '0')
			;
	*ret = negative ? -*ret : *ret;
	return at == word.end;
}

static uint32_t find_location(struct folded *folded, struct text_span name)
{
	struct profile *profile = folded->reading->profile;
	uint32_t string =
		profile_sized_string(profile, name.start, (size_t)(name.end - name.start));

	while (folded->locations.count <= string)
		vec_push(&folded->locations, 0);
	if (!folded->locations.items[string]) {
		struct profile_function function = { .name = string };
		struct profile_line line = { .function = profile_function(profile, &function) };

		folded->locations.items[string] =
			profile_location(profile, FRAME_NATIVE, 0, 0, &line, 1);
	}
	return folded->locations.items[string];
}

static int add_stack(struct folded *folded, struct text_span frames, int64_t count)
{
	struct reading *reading = folded->reading;
	uint32_t stack = 0;

	for (size_t depth = 1; frames.start < frames.end; depth++) {
		const char *end = memchr(frames.start, ';', (size_t)(frames.end - frames.start));
		struct text_span name =
			text_trimmed((struct text_span){ frames.start, end ?: frames.end });
		int err = reading_check_depth(reading, depth)
				  ?: reading_check_string(reading, (size_t)(name.end - name.start))
				  ?: reading_check_size(reading, folded->locations.capacity * sizeof(uint32_t));

		if (err)
			return err;
		if (name.start < name.end)
			stack = reading_stack(reading, stack, find_location(folded, name));
		frames.start = end ? end + 1 : frames.end;
	}
	profile_add_value(reading->profile, profile_sample(reading->profile, stack, 0), 0, count);
	return 0;
}

static int read_line(struct folded *folded, struct text_span whole, size_t number)
{
	struct text_span line = text_trimmed(whole), word = { line.end, line.end };
	size_t length = (size_t)(line.end - line.start);
	int64_t count;

	if (!length)
		return 0;
	while (word.start > line.start && !isblank((unsigned char)word.start[-1]))
		word.start--;
	bool has_count = word.start > whole.start && parse_count(word, &count);

	// Ruby's names can start with "#<", so a comment is "# ...", or has no count.
	if (*line.start == '#' && (!has_count || line.start[1] == ' '))
		return 0;
	if (!has_count) {
		int quoted = (int)MIN(length, QUOTED_LENGTH);

		return fail(folded->reading->error, EINVAL,
			    "it is not pprof, and line %zu is not a folded stack, which ends in a "
			    "space and a whole number (main;work 12): '%s%.*s'",
			    number, length > QUOTED_LENGTH ? "..." : "", quoted, line.end - quoted);
	}
	return add_stack(folded, (struct text_span){ line.start, word.start }, count);
}

int read_folded(struct reading *reading, struct bytes text)
{
	struct folded folded = { .reading = reading };
	struct text_span rest = { (char *)text.data, (char *)text.data + text.size }, line;
	int err = 0;

	profile_add_type(reading->profile, "samples", "count");
	for (size_t number = 1; !err && text_next_line(&rest, &line); number++)
		err = read_line(&folded, line, number);
	vec_free(&folded.locations);
	if (!err && !reading->profile->samples.count)
		return fail(reading->error, EINVAL, "it holds no stacks");
	return err;
}
