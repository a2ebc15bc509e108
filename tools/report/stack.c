#include "tools/report/stack.h"

#include "tools/cli/terminal.h"

#include <inttypes.h>
#include <string.h>

struct walk {
	const struct profile *profile;
	uint32_t stack, next;
	const char *name, *file;
	uint32_t line;
	struct name_buffer buffer;
};

static bool next_frame(struct walk *walk)
{
	const struct profile *profile = walk->profile;
	const struct profile_stack *node = &profile->stacks.items[walk->stack];
	const struct profile_location *location = &profile->locations.items[node->location];

	if (!walk->stack)
		return false;
	walk->name = profile_frame_name(profile, location, walk->next, &walk->buffer);
	walk->file =
		profile_text(profile, profile_frame_function(profile, location, walk->next)->file);
	walk->line = profile_frame_line(profile, location, walk->next)->line;
	if (++walk->next == profile_frame_count(location)) {
		walk->stack = node->caller;
		walk->next = 0;
	}
	return true;
}

void print_stack(const struct profile *profile, uint32_t stack, size_t limit)
{
	struct walk walk = { .profile = profile, .stack = stack };

	for (; limit && next_frame(&walk); limit--) {
		fputs("    ", stdout);
		print_safely(stdout, walk.name);
		if (*walk.file && walk.line) {
			printf("  %s", style(stdout, DIM));
			print_safely(stdout, basename(walk.file));
			printf(":%" PRIu32 "%s", walk.line, style(stdout, PLAIN));
		}
		putchar('\n');
	}
	if (walk.stack)
		puts("    ...");
}

void json_set_stack(json_object *object, const struct profile *profile, uint32_t stack)
{
	json_object *frames = json_set_array(object, "frames");

	for (struct walk walk = { .profile = profile, .stack = stack }; next_frame(&walk);) {
		json_object *frame = json_append_object(frames);

		json_set_text(frame, "name", walk.name);
		json_set_text(frame, "file", walk.file);
		json_set_number(frame, "line", walk.line);
	}
}
