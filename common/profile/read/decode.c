// Unpacking a whole profile with protobuf-c would take tens of times the size of its message, and a
// hostile file chooses how many. So only the outermost fields are split here, and protobuf-c
// unpacks them one at a time into a bounded arena. The commonest have a shorter way, in
// decode_usual.h.

#include "common/profile/read/decode.h"

#include "common/profile/read/decode_annotations.h"
#include "common/profile/read/decode_description.h"
#include "common/profile/read/decode_pruning.h"
#include "common/profile/read/decode_samples.h"
#include "common/profile/read/decode_tables.h"
#include "common/profile/read/decode_usual.h"
#include "common/profile/varint.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#define LARGEST_ARENA ((size_t)8 << 20)
#define LEAST_ARENA 4096
#define WORST_EXPANSION 128  // Twice the bytes that protobuf-c may ask for per byte of message.
#define CHECK_GAP 1024       // Bytes of message between two checks of the profile's size.
#define MOST_EXPECTED 600000 // Entries that get room in a table before they prove distinct.
#define FEW_EXPECTED 20000

// Fields come in any order, so they are taken in passes: each needs only the ones before it.
enum pass {
	SPAN,
	STRINGS,
	TABLES,
	LOCATIONS,
	SAMPLES,
	TIMELINE,
	PASS_COUNT,
};

static const struct field_rule {
	enum pass pass;
	field_handler *handle;
	bool (*handle_usual)(struct decoder *decoder, struct bytes bytes); // May be NULL.
} rules[] = {
// Indexed by the field's place in the generated struct, which its descriptor gives.
#define PLACE(name) (offsetof(Pprof__Profile, name) / sizeof(void *))
#define RULE(name, pass) [PLACE(name)] = { pass, decode_##name, NULL }
#define USUAL(name, pass) [PLACE(name)] = { pass, decode_##name, decode_usual_##name }
	RULE(format_version, SPAN),  RULE(time_nanos, SPAN),
	RULE(duration_nanos, SPAN),  RULE(finished, SPAN),
	RULE(string_table, STRINGS), RULE(sample_type, TABLES),
	RULE(mapping, TABLES),       USUAL(function, TABLES),
	USUAL(location, LOCATIONS),  USUAL(sample, SAMPLES),
	RULE(run, TIMELINE),         RULE(period_type, TIMELINE),
	RULE(period, TIMELINE),      RULE(default_sample_type, TIMELINE),
	RULE(comment, TIMELINE),     RULE(figure, TIMELINE),
	RULE(fact, TIMELINE),        RULE(metadata, TIMELINE),
	RULE(note, TIMELINE),        RULE(marker, TIMELINE),
	RULE(counter, TIMELINE),     RULE(drop_frames, TABLES),
	RULE(keep_frames, TABLES),
#undef RULE
#undef USUAL
};

// Steps through the outermost fields.
struct scanner {
	const uint8_t *at, *end;
	uint64_t tag;
	const ProtobufCFieldDescriptor *descriptor; // NULL for a field that is not in the schema.
	const struct field_rule *rule;              // The same.
	struct field field;
};

static struct scanner scanner_start(struct bytes message)
{
	return (struct scanner){ .at = message.data, .end = message.data + message.size };
}

static void look_up(struct scanner *scanner, uint64_t tag)
{
	scanner->tag = tag;
	scanner->descriptor = protobuf_c_message_descriptor_get_field(&pprof__profile__descriptor,
								      (unsigned)(tag >> 3));
	size_t place = scanner->descriptor ? scanner->descriptor->offset / sizeof(void *) : 0;

	scanner->rule = place < ARRAY_SIZE(rules) && rules[place].handle ? &rules[place] : NULL;
}

// False when the bytes are not a field.
static inline __attribute__((always_inline)) bool scan(struct scanner *scanner)
{
	uint64_t tag, size = 0;

	scanner->field = (struct field){ 0 };
	if (!varint_get(&scanner->at, scanner->end, &tag) || tag < 8 || tag > UINT32_MAX)
		return false;
	if (tag != scanner->tag)
		look_up(scanner, tag);
	switch (tag & 7) {
	case PROTOBUF_C_WIRE_TYPE_VARINT:
		return varint_get(&scanner->at, scanner->end, &scanner->field.number);
	case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
		if (!varint_get(&scanner->at, scanner->end, &size))
			return false;
		break;
	case PROTOBUF_C_WIRE_TYPE_32BIT:
		size = 4;
		break;
	case PROTOBUF_C_WIRE_TYPE_64BIT:
		size = 8;
		break;
	default:
		return false;
	}
	if (size > (size_t)(scanner->end - scanner->at))
		return false;
	scanner->field.bytes = (struct bytes){ (uint8_t *)scanner->at, size };
	scanner->at += size;
	return true;
}

static bool is_field(const struct scanner *scanner, field_handler *handler)
{
	return scanner->rule && scanner->rule->handle == handler;
}

bool is_ringside_message(struct bytes message)
{
	struct scanner scanner = scanner_start(message);

	return scan(&scanner) && is_field(&scanner, decode_format_version);
}

bool is_pprof_message(struct bytes message)
{
	bool has_empty_string = false;

	for (struct scanner scanner = scanner_start(message); scanner.at < scanner.end;) {
		if (!scan(&scanner))
			return false;
		has_empty_string |=
			is_field(&scanner, decode_string_table) && !scanner.field.bytes.size;
	}
	return has_empty_string;
}

size_t size_of_whole_fields(struct bytes message)
{
	struct scanner scanner = scanner_start(message);
	size_t size = 0;

	while (scan(&scanner))
		size = (size_t)(scanner.at - message.data);
	return size;
}

struct decoder *decoder_create(struct reading *reading)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->reading = reading;
	decoder->profile = reading->profile;
	return decoder;
}

static void id_map_free(struct id_map *map)
{
	vec_free(&map->in_order);
	table_free(&map->others);
}

void decoder_destroy(struct decoder *decoder)
{
	vec_free(&decoder->strings);
	vec_free(&decoder->samples);
	id_map_free(&decoder->mappings);
	id_map_free(&decoder->functions);
	id_map_free(&decoder->locations);
	table_free(&decoder->known_stacks);
	vec_free(&decoder->ids);
	vec_free(&decoder->lines);
	vec_free(&decoder->labels);
	pruning_destroy(decoder->pruning);
	table_free(&decoder->cuts);
	free(decoder->arena);
	free(decoder);
}

static size_t id_map_memory(const struct id_map *map)
{
	return map->in_order.capacity * sizeof(uint32_t) +
	       map->others.capacity * sizeof(struct table_slot);
}

static int check_size(struct decoder *decoder)
{
	size_t indexes = (decoder->strings.capacity + decoder->samples.capacity) * sizeof(uint32_t);

	return reading_check_size(decoder->reading, indexes + id_map_memory(&decoder->mappings) +
							    id_map_memory(&decoder->functions) +
							    id_map_memory(&decoder->locations));
}

static void arena_reset(struct decoder *decoder, size_t message_size)
{
	size_t needed = MIN(LEAST_ARENA + WORST_EXPANSION * message_size, LARGEST_ARENA);

	decoder->arena_used = 0;
	if (needed > decoder->arena_size) {
		free(decoder->arena);
		decoder->arena_size = MIN(2 * needed, LARGEST_ARENA);
		decoder->arena = xreallocarray(NULL, decoder->arena_size, 1);
	}
}

static void *arena_take(void *context, size_t size)
{
	struct decoder *decoder = context;
	void *block = decoder->arena + decoder->arena_used;

	if (size > decoder->arena_size - decoder->arena_used) {
		decoder->status = fail(decoder->reading->error, EFBIG,
				       "one of its entries needs more than the limit of %zu MiB",
				       LARGEST_ARENA >> 20);
		return NULL;
	}
	decoder->arena_used += (size + 7) & ~(size_t)7;
	return block;
}

static void arena_keep(void *context, void *block)
{
	(void)context;
	(void)block;
}

static void take_field(struct decoder *decoder, struct scanner *scanner)
{
	const ProtobufCFieldDescriptor *descriptor = scanner->descriptor;
	ProtobufCAllocator allocator = { arena_take, arena_keep, decoder };
	struct field *field = &scanner->field;
	bool is_message = descriptor->type == PROTOBUF_C_TYPE_MESSAGE;
	bool is_number = !is_message && descriptor->type != PROTOBUF_C_TYPE_BYTES;
	bool has_length = (scanner->tag & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
	bool well_formed =
		is_number ? (scanner->tag & 7) == PROTOBUF_C_WIRE_TYPE_VARINT : has_length;

	if (is_number && has_length && descriptor->label == PROTOBUF_C_LABEL_REPEATED) {
		const uint8_t *at = field->bytes.data, *end = at + field->bytes.size;

		while (!decoder->status && varint_get(&at, end, &field->number))
			scanner->rule->handle(decoder, field);
		return;
	}
	if (is_message && well_formed) {
		arena_reset(decoder, field->bytes.size);
		field->message = protobuf_c_message_unpack(descriptor->descriptor, &allocator,
							   field->bytes.size, field->bytes.data);
		well_formed = field->message;
	}
	if (well_formed)
		scanner->rule->handle(decoder, field);
	else
		decoder_damaged(decoder, "a %s field is malformed", descriptor->name);
}

// The first pass notes where each of the others starts and ends, and counts the fields of each
// rule.
static void read_pass(struct decoder *decoder, enum pass pass, struct scanner *passes,
		      size_t *counts)
{
	struct scanner scanner = passes[pass];
	const uint8_t *checked = scanner.at;

	while (scanner.at != scanner.end && !decoder->status) {
		const uint8_t *start = scanner.at;

		if (!scan(&scanner)) {
			decoder_damaged(decoder, "it is cut short, or a field is malformed");
			break;
		}
		const struct field_rule *rule = scanner.rule;

		if (rule && rule->pass == pass) {
			if (!rule->handle_usual ||
			    (scanner.tag & 7) != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ||
			    !rule->handle_usual(decoder, scanner.field.bytes))
				take_field(decoder, &scanner);
			if (scanner.at - checked >= CHECK_GAP || scanner.at == scanner.end) {
				decoder->status = decoder->status ?: check_size(decoder);
				checked = scanner.at;
			}
		} else if (rule && pass == SPAN) {
			passes[rule->pass].at = passes[rule->pass].at ?: start;
			passes[rule->pass].end = scanner.at;
			counts[rule - rules] += counts[rule - rules] < MOST_EXPECTED;
		}
	}
}

int decoder_read(struct decoder *decoder, struct bytes part)
{
	struct scanner passes[PASS_COUNT] = { [SPAN] = scanner_start(part) };
	size_t counts[ARRAY_SIZE(rules)] = { 0 };

	decoder->last_label_bytes = (struct bytes){ 0 };
	decoder->foreseen = passes[SPAN].at;
	decoder->part_end = passes[SPAN].end;
	read_pass(decoder, SPAN, passes, counts);
	if (!decoder->status && !decoder->reading->span_only) {
		if (decoder_sums_labels(decoder)) // Most may fall together.
			counts[PLACE(sample)] = MIN(counts[PLACE(sample)], FEW_EXPECTED);
		profile_expect(decoder->profile,
			       (struct profile_counts){
				       counts[PLACE(string_table)], counts[PLACE(function)],
				       counts[PLACE(location)], counts[PLACE(sample)] });
		for (enum pass pass = STRINGS; pass < PASS_COUNT; pass++)
			read_pass(decoder, pass, passes, counts);
	}
	decoder->reading->unfinished = decoder->version && !decoder->finished;
	return decoder->status;
}

int decoder_finish(struct decoder *decoder)
{
	struct reading *reading = decoder->reading;
	struct profile *profile = decoder->profile;
	int64_t start = decoder->start ?: decoder->first_event;
	int64_t end = start + MIN(decoder->duration, INT64_MAX - start);
	bool has_untimed = false;

	if (reading->unfinished || !decoder->start)
		end = MAX(end, decoder->last_event);
	profile_set_span(profile, start, end);
	if (reading->span_only)
		return 0;
	if (!profile->type_count)
		return fail(reading->error, EINVAL,
			    "it has no sample types, so it holds no profile");
	profile->default_type = decoder->default_type;
	if (reading->unfinished && !*reading->warning->text)
		reading_warn(reading, "its recording is still running or was cut short");
	for (uint32_t type = 0; type < profile->type_count; type++)
		has_untimed |= decoder->untimed[type] != 0;
	if (has_untimed)
		reading_warn(reading,
			     "the range covers only part of it, so its samples that have no "
			     "time of their own are left out");
	return 0;
}
