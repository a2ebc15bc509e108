#include "common/profile/encode.h"

#include "common/base/clock.h"
#include "common/profile/pprof.pb-c.h"
#include "common/profile/varint.h"

#include <string.h>

#define PIECE_SIZE ((size_t)64 << 10)
#define RUN_EVENTS ((size_t)64 << 10)
#define STEP_EVENTS 15 // How many gaps are looked at to find the usual one.

struct encoder {
	ProtobufCBuffer buffer; // First, so that append() finds the rest.
	VEC(uint8_t) piece;
	struct encoder_sink *sink;
	const struct profile *profile;

	// What has been written.
	size_t strings, mappings, functions, locations, markers;
	uint32_t types;
	uint64_t samples;
	bool start;
	VEC(uint32_t) updates;                  // For each sample.
	VEC(int64_t) values[PROFILE_MAX_TYPES]; // For each sample.
	VEC(uint64_t) numbers;                  // For each sample, its latest number in the file.
	VEC(struct track_cursor) cursors;       // For each track.
	VEC(size_t) points;                     // For each counter.

	// Scratch.
	VEC(uint64_t) stack;
	VEC(struct event) events;
	VEC(uint8_t) columns;
	VEC(Pprof__Label) labels;
	VEC(Pprof__Label *) label_pointers;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	struct encoder *encoder = (struct encoder *)buffer;

	if (!size)
		return;
	vec_reserve(&encoder->piece, size);
	memcpy(encoder->piece.items + encoder->piece.count, data, size);
	encoder->piece.count += size;
}

struct encoder *encoder_create(const struct profile *profile)
{
	struct encoder *encoder = xcalloc(1, sizeof(*encoder));

	encoder->buffer.append = append;
	encoder->profile = profile;
	encoder->mappings = encoder->functions = encoder->locations = 1;
	return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
	if (!encoder)
		return;
	for (size_t type = 0; type < PROFILE_MAX_TYPES; type++)
		vec_free(&encoder->values[type]);
	vec_free(&encoder->piece);
	vec_free(&encoder->updates);
	vec_free(&encoder->numbers);
	vec_free(&encoder->cursors);
	vec_free(&encoder->stack);
	vec_free(&encoder->events);
	vec_free(&encoder->columns);
	vec_free(&encoder->points);
	vec_free(&encoder->labels);
	vec_free(&encoder->label_pointers);
	free(encoder);
}

static void flush(struct encoder *encoder)
{
	encoder->sink->write(encoder->sink, encoder->piece.items, encoder->piece.count);
	encoder->piece.count = 0;
}

static void put_fields(struct encoder *encoder, const Pprof__Profile *fields)
{
	pprof__profile__pack_to_buffer(fields, &encoder->buffer);
	if (encoder->piece.count >= PIECE_SIZE)
		flush(encoder);
}

// Makes room for one element of a repeated field of the profile. Packing a profile that holds only
// that element would do too, but looks at every other field each time.
static uint8_t *add_element(struct encoder *encoder, const char *field, size_t size)
{
	uint64_t number =
		protobuf_c_message_descriptor_get_field_by_name(&pprof__profile__descriptor, field)
			->id;

	if (encoder->piece.count >= PIECE_SIZE)
		flush(encoder);
	vec_reserve(&encoder->piece, size + VARINT_MAX_SIZE + VARINT_MAX_SIZE);
	uint8_t *at = encoder->piece.items + encoder->piece.count;

	at = varint_put(varint_put(at, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED), size);
	encoder->piece.count = (size_t)(at - encoder->piece.items) + size;
	return at;
}

static void put_element(struct encoder *encoder, const char *field, const ProtobufCMessage *message)
{
	protobuf_c_message_pack(
		message, add_element(encoder, field, protobuf_c_message_get_packed_size(message)));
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
	put_element(encoder, "mapping", &message.base);
}

static void put_function(struct encoder *encoder, size_t id)
{
	const struct profile_function *function = &encoder->profile->functions.items[id];
	Pprof__Function message = PPROF__FUNCTION__INIT;

	message.id = id;
	message.name = function->name;
	message.system_name = function->system_name;
	message.filename = function->file;
	message.start_line = function->start_line;
	put_element(encoder, "function", &message.base);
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
	put_element(encoder, "location", &message.base);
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

		memcpy(add_element(encoder, "string_table", size), text, size);
	}
	while (encoder->types < profile->type_count) {
		const struct profile_type *type = &profile->types[encoder->types++];
		Pprof__ValueType message = value_type(type->name, type->unit);

		put_element(encoder, "sample_type", &message.base);
	}
	while (encoder->mappings < profile->mappings.count)
		put_mapping(encoder, encoder->mappings++);
	while (encoder->functions < profile->functions.count)
		put_function(encoder, encoder->functions++);
	while (encoder->locations < profile->locations.count)
		put_location(encoder, encoder->locations++);
}

// Good until the next call.
static Pprof__Label **label_messages(struct encoder *encoder, uint32_t labels, size_t *count)
{
	const struct profile_label_set *set = &encoder->profile->label_sets.items[labels];

	vec_reserve(&encoder->labels, set->count);
	vec_reserve(&encoder->label_pointers, set->count);
	for (uint32_t i = 0; i < set->count; i++) {
		const struct profile_label *label = &encoder->profile->labels.items[set->first + i];
		Pprof__Label *message = &encoder->labels.items[i];

		pprof__label__init(message);
		message->key = label->key;
		message->str = label->text;
		message->num = label->number;
		message->num_unit = label->unit;
		encoder->label_pointers.items[i] = message;
	}
	*count = set->count;
	return encoder->label_pointers.items;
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

	message.label = label_messages(encoder, sample->labels, &message.n_label);
	put_element(encoder, "sample", &message.base);
	encoder->updates.items[index] = sample->updates;
	encoder->numbers.items[index] = encoder->samples++;
}

static int compare_keys(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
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
		qsort(changed.items, changed.count, sizeof(uint64_t), compare_keys);
	vec_each(key, &changed)
		put_sample(encoder, (uint32_t)*key);
	vec_free(&changed);
}

// The median of a few gaps from all along the run.
static int64_t usual_step(const struct event *events, size_t count)
{
	uint64_t gaps[STEP_EVENTS];
	size_t taken = count - 1 < STEP_EVENTS ? count - 1 : STEP_EVENTS;

	for (size_t i = 0; i < taken; i++) {
		const struct event *event = &events[i * (count - 1) / taken];

		gaps[i] = (uint64_t)llabs(event[1].time - event[0].time);
	}
	qsort(gaps, taken, sizeof(*gaps), compare_keys);
	return taken ? (int64_t)gaps[taken / 2] : 0;
}

static void put_number(ProtobufCBinaryData *column, uint64_t number)
{
	column->len = (size_t)(varint_put(column->data + column->len, number) - column->data);
}

static void put_run(struct encoder *encoder, uint32_t types)
{
	const uint64_t *numbers = encoder->numbers.items;
	size_t room = encoder->events.count * VARINT_MAX_SIZE;
	Pprof__Run run = PPROF__RUN__INIT;

	run.types = types;
	run.step = usual_step(encoder->events.items, encoder->events.count);
	run.origin = encoder->events.items[0].time - run.step;
	run.first_sample = UINT64_MAX;
	vec_each(event, &encoder->events)
		if (numbers[event->sample] < run.first_sample)
			run.first_sample = numbers[event->sample];

	vec_reserve(&encoder->columns, 3 * room);
	run.times.data = encoder->columns.items;
	run.samples.data = run.times.data + room;
	run.weights.data = run.samples.data + room;
	struct event previous = { .time = run.origin };

	vec_each(event, &encoder->events) {
		put_number(&run.times, delta_between(previous.time + run.step, event->time));
		put_number(&run.samples, numbers[event->sample] - run.first_sample);
		put_number(&run.weights, delta_between(previous.weight, event->weight));
		previous = *event;
	}
	put_element(encoder, "run", &run.base);
	encoder->events.count = 0;
}

static void put_timeline(struct encoder *encoder)
{
	const struct timeline *timeline = &encoder->profile->timeline;

	while (encoder->cursors.count < timeline->tracks.count)
		vec_push(&encoder->cursors, (struct track_cursor){ 0 });
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		const struct track *track = &timeline->tracks.items[i];
		struct track_cursor *cursor = &encoder->cursors.items[i];

		while (track_next(track, cursor)) {
			vec_push(&encoder->events, cursor->event);
			if (encoder->events.count == RUN_EVENTS)
				put_run(encoder, track->types);
		}
		if (encoder->events.count)
			put_run(encoder, track->types);
	}
}

static void put_marker(struct encoder *encoder, const struct profile_marker *marker)
{
	Pprof__Marker message = PPROF__MARKER__INIT;

	message.name = marker->name;
	message.category = marker->category;
	message.start = marker->start;
	message.duration = marker->end - marker->start;
	message.label = label_messages(encoder, marker->labels, &message.n_label);
	put_element(encoder, "marker", &message.base);
}

// Returns how many of the points from `first` on it wrote.
static size_t put_points(struct encoder *encoder, const struct profile_counter *counter,
			 size_t first)
{
	size_t left = counter->points.count - first, count = left < RUN_EVENTS ? left : RUN_EVENTS;
	Pprof__Counter message = PPROF__COUNTER__INIT;
	struct counter_point previous = { 0 };

	message.name = counter->name;
	message.unit = counter->unit;
	message.label = label_messages(encoder, counter->labels, &message.n_label);
	message.n_time = message.n_value = count;
	message.time = xreallocarray(NULL, 2 * count, sizeof(uint64_t));
	message.value = message.time + count;
	for (size_t i = 0; i < count; i++) {
		struct counter_point point = counter->points.items[first + i];

		message.time[i] = (uint64_t)(point.time - previous.time) / MICROSECOND;
		message.value[i] = delta_between(previous.value, point.value);
		previous = point;
	}
	put_element(encoder, "counter", &message.base);
	free(message.time);
	return count;
}

static void put_annotations(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	while (encoder->markers < profile->markers.count)
		put_marker(encoder, &profile->markers.items[encoder->markers++]);
	while (encoder->points.count < profile->counters.count)
		vec_push(&encoder->points, 0);
	for (size_t i = 0; i < profile->counters.count; i++) {
		size_t *written = &encoder->points.items[i];

		while (*written < profile->counters.items[i].points.count)
			*written += put_points(encoder, &profile->counters.items[i], *written);
	}
}

static void put_figure(struct encoder *encoder, const char *name, uint64_t value)
{
	Pprof__Figure message = PPROF__FIGURE__INIT;

	message.name = (char *)name;
	message.value = value;
	if (value)
		put_element(encoder, "figure", &message.base);
}

#define put_pairs(encoder, field, pairs)                                                           \
	vec_each(pair, &(pairs)->list) {                                                           \
		Pprof__Pair message = PPROF__PAIR__INIT;                                           \
                                                                                                   \
		message.key = pair->key;                                                           \
		message.value = pair->value;                                                       \
		put_element(encoder, #field, &message.base);                                       \
	}

// This is small, and later values replace earlier ones, so all of it is written each time.
static void put_description(struct encoder *encoder, bool finished)
{
	const struct profile *profile = encoder->profile;
	Pprof__ValueType period_type = value_type(profile->period_type, profile->period_unit);
	Pprof__Profile fields = PPROF__PROFILE__INIT;

#define X(name, merge) put_figure(encoder, #name, profile->figures.name);
	PROFILE_FIGURES(X)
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
	fields.default_sample_type = profile->pprof_default_type ?: profile->types[0].name;
	fields.finished = finished;
	put_fields(encoder, &fields);
}

void encoder_write(struct encoder *encoder, bool finished, struct encoder_sink *sink)
{
	encoder->sink = sink;
	if (!encoder->strings) {
		Pprof__Profile fields = PPROF__PROFILE__INIT;

		fields.format_version = FORMAT_VERSION;
		put_fields(encoder, &fields);
	}
	put_tables(encoder);
	put_samples(encoder);
	put_timeline(encoder);
	put_annotations(encoder);
	put_description(encoder, finished);
	flush(encoder);
}
