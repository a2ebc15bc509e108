
#include "common/profile/encode.h"

#include "common/base/compare.h"
#include "common/profile/allowance.h"
#include "common/profile/encode_timeline.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

// A reader's indexes may have doubled once more than ours, and its events pack less well.
#define READER_MEMORY_FACTOR 4

struct encoder {
	const struct profile *profile;
	struct field_writer writer;
	struct timeline_encoder timeline;

	// What has been written.
	size_t strings, mappings, functions, locations, stacks, frames;
	uint32_t types;
	uint64_t samples;
	bool start;
	VEC(uint32_t) updates;                  // For each sample.
	VEC(int64_t) values[PROFILE_MAX_TYPES]; // For each sample.
	VEC(uint64_t) numbers;                  // For each sample, its latest number in the file.

	VEC(uint64_t) stack; // Scratch.
};

struct encoder *encoder_create(const struct profile *profile)
{
	struct encoder *encoder = xcalloc(1, sizeof(*encoder));

	encoder->timeline.profile = profile;
	encoder->timeline.writer = &encoder->writer;
	encoder->profile = profile;
	encoder->mappings = encoder->functions = encoder->locations = encoder->stacks = 1;
	return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
	if (!encoder)
		return;
	for (size_t type = 0; type < PROFILE_MAX_TYPES; type++)
		vec_free(&encoder->values[type]);
	field_writer_free(&encoder->writer);
	timeline_encoder_free(&encoder->timeline);
	vec_free(&encoder->updates);
	vec_free(&encoder->numbers);
	vec_free(&encoder->stack);
	free(encoder);
}

static void put_mapping(struct encoder *encoder, size_t id)
{
	const struct profile_mapping *mapping = &encoder->profile->mappings.items[id];
	Pprof__Mapping message = PPROF__MAPPING__INIT;

	message.id = id;
	message.memory_start = mapping->start;
	message.memory_limit = mapping->limit;
	message.file_offset = mapping->file_offset;
	message.filename = mapping->path;
	message.build_id = mapping->build_id;
	// Without these pprof looks for the binary and names everything again.
	message.has_functions = message.has_filenames = !mapping->unnamed;
	message.has_line_numbers = message.has_inline_frames = !mapping->unnamed;
	field_writer_put(&encoder->writer, "mapping", &message.base);
}

static bool is_program(const char *path)
{
	return *path && *path != '[' && fnmatch("*.so?(.[0-9]*)", path, FNM_EXTMATCH);
}

// pprof takes the first mapping for the program's, though the loader may have been sampled earlier.
static void put_mappings(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	size_t program = encoder->mappings;

	while (program < profile->mappings.count &&
	       !is_program(profile_text(profile, profile->mappings.items[program].path)))
		program++;
	if (program < profile->mappings.count)
		put_mapping(encoder, program);
	for (; encoder->mappings < profile->mappings.count; encoder->mappings++)
		if (encoder->mappings != program)
			put_mapping(encoder, encoder->mappings);
}

static void put_function(struct encoder *encoder, size_t id)
{
	const struct profile_function *function = &encoder->profile->functions.items[id];
	Pprof__Function message = PPROF__FUNCTION__INIT;

	message.id = id;
	message.name = function->distinct_name ?: function->name;
	message.plain_name = function->distinct_name ? function->name : 0;
	message.system_name = function->system_name;
	message.filename = function->file;
	message.start_line = function->start_line;
	message.start_column = function->start_column;
	message.start_file = function->start_file;
	message.entry_size = function->entry_size;
	message.entry_shape = function->entry_shape;
	field_writer_put(&encoder->writer, "function", &message.base);
}

static void put_location(struct encoder *encoder, size_t id)
{
	const struct profile_location *location = &encoder->profile->locations.items[id];
	Pprof__Location message = PPROF__LOCATION__INIT;
	Pprof__Line *lines = xcalloc(location->line_count, sizeof(*lines));

	message.id = id;
	message.mapping_id = location->mapping;
	message.address = location->address;
	message.kind = location->kind;
	message.line = xcalloc(location->line_count, sizeof(Pprof__Line *));
	for (uint32_t i = 0; i < location->line_count; i++) {
		const struct profile_line *line =
			&encoder->profile->lines.items[location->first_line + i];

		if (!line->function) // pprof refuses such a line.
			continue;
		pprof__line__init(&lines[i]);
		lines[i].function_id = line->function;
		lines[i].line = line->line;
		lines[i].column = line->column;
		message.line[message.n_line++] = &lines[i];
	}
	field_writer_put(&encoder->writer, "location", &message.base);
	free(message.line);
	free(lines);
}

static Pprof__ValueType value_type(uint32_t name, uint32_t unit)
{
	Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;

	message.type = name;
	message.unit = unit;
	return message;
}

static void put_tables(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	while (encoder->strings < profile->strings.count) {
		const char *text = profile->strings.items[encoder->strings++];
		size_t size = strlen(text);

		memcpy(field_writer_add(&encoder->writer, "string_table", size), text, size);
	}
	while (encoder->types < profile->type_count) {
		const struct profile_type *type = &profile->types[encoder->types++];
		Pprof__ValueType message = value_type(type->name, type->unit);

		field_writer_put(&encoder->writer, "sample_type", &message.base);
	}
	put_mappings(encoder);
	while (encoder->functions < profile->functions.count)
		put_function(encoder, encoder->functions++);
	while (encoder->locations < profile->locations.count)
		put_location(encoder, encoder->locations++);
}

// Writes what was added to the sample since it was last written.
static void put_sample(struct encoder *encoder, uint32_t index)
{
	const struct profile *profile = encoder->profile;
	const struct profile_sample *sample = &profile->samples.items[index];
	Pprof__Sample message = PPROF__SAMPLE__INIT;
	int64_t values[PROFILE_MAX_TYPES];

	encoder->stack.count = 0;
	for (uint32_t stack = sample->stack; stack; stack = profile->stacks.items[stack].caller)
		vec_push(&encoder->stack, profile->stacks.items[stack].location);
	message.n_location_id = encoder->stack.count;
	message.location_id = encoder->stack.items;

	for (uint32_t type = 0; type < profile->type_count; type++) {
		int64_t value = profile->types[type].values.items[index];

		values[type] = value - encoder->values[type].items[index];
		encoder->values[type].items[index] = value;
	}
	message.n_value = profile->type_count;
	message.value = values;

	message.label = field_writer_labels(&encoder->writer, encoder->profile, sample->labels,
					    &message.n_label);
	field_writer_put(&encoder->writer, "sample", &message.base);
	encoder->updates.items[index] = sample->updates;
	encoder->numbers.items[index] = encoder->samples++;
}

// Samples with the same labels go side by side, so that a track's events need only small numbers.
static void put_samples(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	VEC(uint64_t) changed = { 0 };

	while (encoder->updates.count < profile->samples.count) {
		vec_push(&encoder->updates, 0);
		vec_push(&encoder->numbers, 0);
	}
	for (uint32_t type = 0; type < profile->type_count; type++)
		while (encoder->values[type].count < profile->samples.count)
			vec_push(&encoder->values[type], 0);
	for (size_t i = 0; i < profile->samples.count; i++)
		if (profile->samples.items[i].updates != encoder->updates.items[i])
			vec_push(&changed, (uint64_t)profile->samples.items[i].labels << 32 | i);
	if (changed.count)
		qsort(changed.items, changed.count, sizeof(uint64_t), compare_uint64);
	vec_each(key, &changed)
		put_sample(encoder, (uint32_t)*key);
	vec_free(&changed);
}

static void put_stat(struct encoder *encoder, const char *name, uint64_t value)
{
	Pprof__Figure message = PPROF__FIGURE__INIT;

	message.name = (char *)name;
	message.value = value;
	if (value)
		field_writer_put(&encoder->writer, "figure", &message.base);
}

#define put_pairs(encoder, field, pairs)                                                           \
	vec_each(pair, &(pairs)->list) {                                                           \
		Pprof__Pair message = PPROF__PAIR__INIT;                                           \
                                                                                                   \
		message.key = pair->key;                                                           \
		message.value = pair->value;                                                       \
		field_writer_put(&(encoder)->writer, #field, &message.base);                       \
	}

// This is small, and later values replace earlier ones, so all of it is written each time.
static void put_description(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	Pprof__ValueType period_type = value_type(profile->period_type, profile->period_unit);
	Pprof__Profile fields = PPROF__PROFILE__INIT;

#define X(name, merge) put_stat(encoder, #name, profile->stats.name);
	PROFILE_STATS(X)
#undef X
	put_pairs(encoder, fact, &profile->facts);
	put_pairs(encoder, metadata, &profile->metadata);
	put_pairs(encoder, note, &profile->notes);

	// pprof takes a second start time for two files joined by mistake.
	fields.time_nanos = encoder->start ? 0 : profile->start;
	encoder->start |= profile->start != 0;
	fields.duration_nanos = profile->end - profile->start;
	fields.period_type = &period_type;
	fields.period = profile->period;
	fields.default_sample_type = profile->default_type;
	field_writer_put_all(&encoder->writer, &fields);
}

static size_t least_file_size(const struct encoder *encoder)
{
	size_t memory = READER_MEMORY_FACTOR *
			(profile_memory(encoder->profile) + encoder->samples * sizeof(uint32_t));

	return MAX(file_size_for(MAX(memory, encoder->frames * MEMORY_PER_FRAME), MEMORY_PER_BYTE),
		   file_size_for(encoder->writer.flushed + PIECE_SIZE, MESSAGE_PER_BYTE));
}

static bool is_too_small(struct encoder *encoder)
{
	struct encoder_sink *sink = encoder->writer.sink;

	field_writer_flush(&encoder->writer);
	if (sink->flush && sink->stored < least_file_size(encoder))
		sink->flush(sink);
	return sink->stored < least_file_size(encoder);
}

// See allowance.h.
static void put_padding(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	while (encoder->stacks < profile->stacks.count) {
		uint32_t location = profile->stacks.items[encoder->stacks++].location;

		encoder->frames += profile_frame_count(&profile->locations.items[location]);
	}
	while (is_too_small(encoder)) {
		uint8_t *padding = field_writer_add(&encoder->writer, "padding", PIECE_SIZE);

		for (size_t i = 0; i < PIECE_SIZE; i++)
			padding[i] = (uint8_t)XXH3_64bits_withSeed(&i, sizeof(i),
								   encoder->writer.flushed);
	}
}

void encoder_write(struct encoder *encoder, bool finished, struct encoder_sink *sink)
{
	encoder->writer.sink = sink;
	if (!encoder->strings) {
		Pprof__Profile fields = PPROF__PROFILE__INIT;

		fields.format_version = FORMAT_VERSION;
		field_writer_put_all(&encoder->writer, &fields);
	}
	put_tables(encoder);
	put_samples(encoder);
	timeline_encoder_write(&encoder->timeline, encoder->numbers.items);
	put_description(encoder);
	put_padding(encoder);
	if (finished) {
		Pprof__Profile fields = PPROF__PROFILE__INIT;

		fields.finished = true;
		field_writer_put_all(&encoder->writer, &fields);
	}
	field_writer_flush(&encoder->writer);
}
