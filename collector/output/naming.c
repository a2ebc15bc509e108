#include "collector/output/naming.h"

#include "collector/symbols/symbols.h"
#include "common/base/clock.h"

#include <stdio.h>

static const char *const measure_names[MEASURE_COUNT] = { "cpu", "wall" };
static const char *const state_names[STATE_COUNT] = {
	[STATE_RUNNING] = "running", [STATE_RUNNABLE] = "runnable", [STATE_SLEEPING] = "sleeping",
	[STATE_IO] = "io",           [STATE_LOCK] = "lock",
};

struct named_binary {
	uint32_t mapping;
	struct table locations; // By offset.
};

struct naming {
	struct profile *profile;
	uint32_t type_bits[MEASURE_COUNT];
	int64_t start, to_unix_time;
	const char *test;
	struct table binaries; // By serial.
	VEC(struct profile_line) lines;
};

struct naming *naming_create(struct profile *profile, unsigned measures, int64_t start,
			     const char *test)
{
	struct naming *naming = xcalloc(1, sizeof(*naming));

	naming->profile = profile;
	naming->to_unix_time = clock_read(CLOCK_REALTIME) - clock_now();
	naming->start = start + naming->to_unix_time;
	naming->test = test ? profile_text(profile, profile_string(profile, test)) : NULL;
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		if (measures & 1u << i)
			naming->type_bits[i] =
				1u << profile_add_type(profile, measure_names[i], "nanoseconds");
	return naming;
}

void naming_destroy(struct naming *naming)
{
	if (!naming)
		return;
	table_each(slot, &naming->binaries) {
		table_free(&((struct named_binary *)slot->pointer)->locations);
		free(slot->pointer);
	}
	table_free(&naming->binaries);
	vec_free(&naming->lines);
	free(naming);
}

static bool is_made_up(const struct binary *binary)
{
	return binary_kind(binary) == BINARY_OPAQUE && binary_path(binary)[0] == '[';
}

static struct named_binary *name_binary(struct naming *naming, const struct binary *binary)
{
	struct named_binary *named = table_get_pointer(&naming->binaries, binary_serial(binary));
	struct profile *profile = naming->profile;

	if (named)
		return named;
	named = xcalloc(1, sizeof(*named));
	table_put_pointer(&naming->binaries, binary_serial(binary), named);
	if (!is_made_up(binary)) {
		struct profile_mapping mapping = {
			.limit = binary_size(binary),
			.path = profile_string(profile, binary_path(binary)),
			.build_id = profile_string(profile, binary_build_id(binary)),
		};

		named->mapping = profile_mapping(profile, &mapping);
	}
	return named;
}

static void look_up_lines(struct naming *naming, struct frame frame)
{
	struct profile *profile = naming->profile;
	const struct source_frame *sources;
	size_t count = symbols_lookup(frame.binary, frame.offset, &sources);

	naming->lines.count = 0;
	for (const struct source_frame *source = sources; source < sources + count; source++) {
		struct profile_function function = {
			.name = profile_string(profile, source->name),
			.system_name = profile_string(profile, source->system_name),
			.file = profile_string(profile, source->file),
			.start_line = source->start_line,
		};

		vec_push(&naming->lines,
			 (struct profile_line){ profile_function(profile, &function), source->line,
						source->column });
	}
	if (binary_problem(frame.binary)) {
		char *note = xasprintf("Names are missing for %s: %s.", binary_path(frame.binary),
				       binary_problem(frame.binary));

		profile_add_note(profile, note);
		free(note);
	}
}

static uint32_t name_frame(struct naming *naming, struct frame frame)
{
	struct named_binary *named = name_binary(naming, frame.binary);
	enum frame_kind kind = FRAME_NATIVE;

	if (binary_kind(frame.binary) == BINARY_KERNEL)
		kind = FRAME_KERNEL;
	// An address in generated code would only make equal stacks differ from run to run.
	if (is_made_up(frame.binary)) {
		kind = FRAME_SYNTHETIC;
		frame.offset = 0;
	}
	uint32_t location = table_get(&named->locations, frame.offset);

	if (!location) {
		look_up_lines(naming, frame);
		location = profile_location(naming->profile, kind, named->mapping, frame.offset,
					    naming->lines.items, naming->lines.count);
		table_put(&named->locations, frame.offset, location);
	}
	return location;
}

static struct profile_label text_label(struct profile *profile, const char *key, const char *text)
{
	return (struct profile_label){ .key = profile_string(profile, key),
				       .text = profile_string(profile, text) };
}

static struct profile_label number_label(struct profile *profile, const char *key, int64_t number)
{
	return (struct profile_label){ .key = profile_string(profile, key), .number = number };
}

static uint32_t name_identity(const struct naming *naming, const struct identity *identity,
			      enum thread_state state)
{
	struct profile *profile = naming->profile;
	struct profile_label labels[6];
	size_t count = 0;

	labels[count++] = number_label(profile, "process id", identity->pid);
	if (identity->process_name[0])
		labels[count++] = text_label(profile, "process name", identity->process_name);
	if (identity->tid)
		labels[count++] = number_label(profile, "thread id", identity->tid);
	if (identity->thread_name[0])
		labels[count++] = text_label(profile, "thread name", identity->thread_name);
	if (naming->test)
		labels[count++] = text_label(profile, "test", naming->test);
	if (state && naming->type_bits[MEASURE_WALL])
		labels[count++] = text_label(profile, "state", state_names[state]);
	return profile_labels(profile, labels, count);
}

static uint32_t types_of(const struct naming *naming, unsigned measures)
{
	uint32_t types = 0;

	for (size_t i = 0; i < MEASURE_COUNT; i++)
		types |= measures & 1u << i ? naming->type_bits[i] : 0;
	return types;
}

void naming_add(struct naming *naming, const struct batch *batch)
{
	struct profile *profile = naming->profile;
	uint32_t *stacks = xcalloc(batch->nodes.count, sizeof(*stacks));
	uint32_t(*labels)[STATE_COUNT] = xcalloc(batch->identities.count, sizeof(*labels));

	// A caller always comes before its callees.
	for (size_t i = 1; i < batch->nodes.count; i++)
		stacks[i] = profile_stack(profile, stacks[batch->nodes.items[i].caller],
					  name_frame(naming, batch->nodes.items[i].frame));
	vec_each(tally, &batch->tallies) {
		uint32_t *set = &labels[tally->identity][tally->state];
		uint32_t types = types_of(naming, tally->measures);

		if (!types)
			continue;
		if (!*set)
			*set = name_identity(naming, &batch->identities.items[tally->identity],
					     tally->state);
		// What comes late for one period opens the next, so that a file's name bounds it.
		int64_t time = tally->time + naming->to_unix_time;

		profile_add_event(profile, time > naming->start ? time : naming->start,
				  stacks[tally->stack], *set, types, tally->weight);
	}
	vec_each(note, &batch->notes)
		profile_add_note(profile, *note);
	vec_each(fact, &batch->facts)
		profile_set_fact(profile, fact->key, fact->value);
	profile_add_figures(profile, &batch->figures);
	profile_set_span(profile, naming->start, batch->end + naming->to_unix_time);
	free(stacks);
	free(labels);
}
