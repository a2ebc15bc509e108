#include "common/profile/read/decode_usual.h"

#include "common/profile/read/decode_samples.h"
#include "common/profile/read/decode_tables.h"
#include "common/profile/varint.h"

#include <string.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LARGEST_MESSAGE 16384     // Bytes. Such a one is within every limit on a single entry.
#define MOST_PARTS 32             // A location's lines, or a sample's labels.
#define MOST_KNOWN_STACKS 1300000 // Their table then takes 32 MiB.
#define CACHED_STACKS 10000       // A table of fewer stays near the core.
#define FORESIGHT 1024            // Bytes.

// The unread part of a message. Whatever is not as usual stays in it, so that it is never empty.
struct rest {
	const uint8_t *at, *end;
};

static struct rest rest_of(struct bytes bytes)
{
	return (struct rest){ bytes.data, bytes.data + bytes.size };
}

static bool is_empty(struct rest rest)
{
	return rest.at == rest.end;
}

// Steps over a tag and the number after it, if the tag is this one.
static inline __attribute__((always_inline)) bool take_tagged(struct rest *rest, unsigned tag,
							      uint64_t *ret)
{
	const uint8_t *at = rest->at;

	if (rest->end - at < 2)
		return false;
	if (tag < 0x80 ? at[0] != tag : at[0] != (uint8_t)(tag | 0x80) || at[1] != tag >> 7)
		return false;
	at += tag < 0x80 ? 1 : 2;
	if (!varint_get(&at, rest->end, ret))
		return false;
	rest->at = at;
	return true;
}

// Zero if the field does not come next.
static inline __attribute__((always_inline)) uint64_t take_number(struct rest *rest, unsigned field)
{
	uint64_t number;

	return take_tagged(rest, field << 3 | PROTOBUF_C_WIRE_TYPE_VARINT, &number) ? number : 0;
}

static inline __attribute__((always_inline)) bool take_part(struct rest *rest, unsigned field,
							    struct rest *ret)
{
	struct rest after = *rest;
	uint64_t size;

	if (!take_tagged(&after, field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, &size) ||
	    after.at - rest->at > 3 || size > (size_t)(after.end - after.at))
		return false;
	*ret = (struct rest){ after.at, after.at + size };
	rest->at = ret->end;
	return true;
}

// False unless the list is whole numbers, and no more than `*count`.
static bool take_list(struct rest list, uint64_t *numbers, size_t *count)
{
	size_t taken = 0;

	while (!is_empty(list))
		if (taken == *count || !varint_get(&list.at, list.end, &numbers[taken++]))
			return false;
	*count = taken;
	return true;
}

bool decode_usual_function(struct decoder *decoder, struct bytes bytes)
{
	struct rest rest = rest_of(bytes);
	Pprof__Function message;

	message.id = take_number(&rest, 1);
	message.name = take_number(&rest, 2);
	message.system_name = take_number(&rest, 3);
	message.filename = take_number(&rest, 4);
	message.start_line = (int64_t)take_number(&rest, 5);
	message.start_column = (int64_t)take_number(&rest, 2000);
	message.start_file = take_number(&rest, 2001);
	message.plain_name = take_number(&rest, 2002);
	message.entry_size = (uint32_t)take_number(&rest, 2003);
	message.entry_shape = (uint32_t)take_number(&rest, 2004);
	if (!is_empty(rest))
		return false;
	decode_function(decoder, &(struct field){ .message = &message });
	return true;
}

bool decode_usual_location(struct decoder *decoder, struct bytes bytes)
{
	Pprof__Line lines[MOST_PARTS], *pointers[MOST_PARTS];
	struct rest rest = rest_of(bytes), part;
	Pprof__Location message;

	message.id = take_number(&rest, 1);
	message.mapping_id = take_number(&rest, 2);
	message.address = take_number(&rest, 3);
	message.line = pointers;
	for (message.n_line = 0; message.n_line < MOST_PARTS && take_part(&rest, 4, &part);
	     message.n_line++) {
		Pprof__Line *line = pointers[message.n_line] = &lines[message.n_line];

		line->function_id = take_number(&part, 1);
		line->line = (int64_t)take_number(&part, 2);
		line->column = (int64_t)take_number(&part, 3);
		if (!is_empty(part))
			return false;
	}
	message.kind = (uint32_t)take_number(&rest, 2000);
	if (!is_empty(rest))
		return false;
	decode_location(decoder, &(struct field){ .message = &message });
	return true;
}

struct sample_labels {
	Pprof__Label items[MOST_PARTS], *pointers[MOST_PARTS];
	size_t count;
};

static bool take_labels(struct rest rest, struct sample_labels *ret)
{
	struct rest part;

	for (ret->count = 0; ret->count < MOST_PARTS && take_part(&rest, 3, &part); ret->count++) {
		Pprof__Label *label = ret->pointers[ret->count] = &ret->items[ret->count];

		label->key = take_number(&part, 1);
		label->str = take_number(&part, 2);
		label->num = (int64_t)take_number(&part, 3);
		label->num_unit = take_number(&part, 4);
		if (!is_empty(part))
			return false;
	}
	return is_empty(rest);
}

static uint64_t hash_of(struct rest list)
{
	return XXH3_64bits(list.at, (size_t)(list.end - list.at));
}

// Looking a stack up in a large table waits for memory, so the next few are asked for early.
static void foresee_stacks(struct decoder *decoder, const uint8_t *next)
{
	const struct table *known = &decoder->known_stacks;
	struct rest rest = { MAX(decoder->foreseen, next), decoder->part_end }, sample, ids;

	if (known->count < CACHED_STACKS)
		return;
	while (rest.at - next < FORESIGHT && take_part(&rest, 2, &sample) &&
	       take_part(&sample, 1, &ids))
		__builtin_prefetch(&known->slots[table_home(known, hash_of(ids))]);
	decoder->foreseen = rest.at;
}

// A stack comes again for each thread that had it, and is then known by a hash of its bytes. Gives
// its index, or where labels are summed, one more than that of its only sample.
static bool take_stack(struct decoder *decoder, struct rest list, uint32_t *ret)
{
	size_t count = (size_t)(list.end - list.at);
	uint64_t hash = hash_of(list);

	*ret = (uint32_t)table_get(&decoder->known_stacks, hash);
	if (*ret)
		return true;
	vec_reserve(&decoder->ids, count);
	if (!take_list(list, decoder->ids.items, &count))
		return false;
	*ret = decoder_stack(decoder, decoder->ids.items, count);
	if (decoder_sums_labels(decoder))
		*ret = 1 + profile_sample(decoder->profile, *ret, 0);
	if (*ret && decoder->known_stacks.count < MOST_KNOWN_STACKS)
		table_put(&decoder->known_stacks, hash, *ret);
	return true;
}

bool decode_usual_sample(struct decoder *decoder, struct bytes bytes)
{
	struct rest rest = rest_of(bytes), ids, list;
	struct bytes *last = &decoder->last_label_bytes;
	uint64_t values[PROFILE_MAX_TYPES];
	size_t count = ARRAY_SIZE(values);
	struct sample_labels labels;
	uint32_t found;

	if (bytes.size > LARGEST_MESSAGE || !take_part(&rest, 1, &ids) ||
	    !take_part(&rest, 2, &list) || !take_list(list, values, &count) || !count ||
	    count != decoder->profile->type_count)
		return false;
	foresee_stacks(decoder, rest.end);
	// Samples with the same labels mostly stand side by side.
	size_t size = (size_t)(rest.end - rest.at);
	bool has_last_labels =
		last->data && last->size == size && !memcmp(last->data, rest.at, size);

	if ((!has_last_labels && !take_labels(rest, &labels)) || !take_stack(decoder, ids, &found))
		return false;
	if (!has_last_labels) {
		*last = (struct bytes){ (uint8_t *)rest.at, size };
		decoder->last_labels = decoder_labels(decoder, labels.pointers, labels.count);
	}
	uint32_t sample = decoder_sums_labels(decoder)
				  ? found - 1
				  : profile_sample(decoder->profile, found, decoder->last_labels);

	decoder_add_values(decoder, sample, (const int64_t *)values);
	return true;
}
