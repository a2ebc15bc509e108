// The interned tables and the samples.
#include "common/profile/profile.h"

#include "common/base/clock.h"
#include "common/base/compare.h"
#include "common/base/text.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

#define XXH_INLINE_ALL // Most keys are short and of a fixed size.
#include <xxhash.h>

#define TEXT_BLOCK_SIZE ((size_t)32 << 10)

// The tables that hold an entry 0, and the arrays they point into.
#define PROFILE_VECTORS(X)                                                                         \
	X(strings) X(mappings) X(functions) X(locations) X(lines) X(stacks) X(label_sets) X(labels)

#define PROFILE_INDEXES(X)                                                                         \
	X(index.strings)                                                                           \
	X(index.mappings)                                                                          \
	X(index.functions)                                                                         \
	X(index.locations)                                                                         \
	X(index.stacks)                                                                            \
	X(index.label_sets)                                                                        \
	X(index.samples) X(index.counters) X(facts.index) X(metadata.index) X(notes.index)

struct profile *profile_create(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

#define X(name)                                                                                    \
	profile->name.items = xcalloc(1, sizeof(__typeof__(profile->name.items[0])));              \
	profile->name.count = profile->name.capacity = 1;
	PROFILE_VECTORS(X)
#undef X
	profile->strings.items[0] = "";
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
#define X(name) vec_free(&profile->name);
	PROFILE_VECTORS(X)
#undef X
#define X(name) table_free(&profile->name);
	PROFILE_INDEXES(X)
#undef X
	vec_free(&profile->samples);
	vec_free(&profile->level_samples);
	vec_free(&profile->markers);
	vec_each(counter, &profile->counters)
		vec_free(&counter->points);
	vec_free(&profile->counters);
	vec_free(&profile->facts.list);
	vec_free(&profile->metadata.list);
	vec_free(&profile->notes.list);
	for (uint32_t type = 0; type < profile->type_count; type++)
		vec_free(&profile->types[type].values);
	vec_each(block, &profile->text_blocks)
		free(*block);
	vec_free(&profile->text_blocks);
	timeline_free(&profile->timeline);
	free(profile);
}

void profile_expect(struct profile *profile, struct profile_counts counts)
{
	table_reserve(&profile->index.strings, counts.strings);
	table_reserve(&profile->index.functions, counts.functions);
	table_reserve(&profile->index.locations, counts.locations);
	table_reserve(&profile->index.samples, counts.samples);
}

size_t profile_memory(const struct profile *profile)
{
	const struct timeline *timeline = &profile->timeline;
	size_t size = profile->text_bytes + timeline->packed_capacity +
		      timeline->tracks.count * sizeof(struct track) +
		      timeline->index.capacity * sizeof(struct table_slot) +
		      profile->samples.count * (sizeof(struct profile_sample) +
						profile->type_count * sizeof(int64_t));

	size += profile->markers.count * sizeof(struct profile_marker) +
		profile->counters.count * sizeof(struct profile_counter) +
		profile->point_capacity * sizeof(struct counter_point);
#define X(name) size += profile->name.count * sizeof(__typeof__(profile->name.items[0]));
	PROFILE_VECTORS(X)
#undef X
#define X(name) size += profile->name.capacity * sizeof(struct table_slot);
	PROFILE_INDEXES(X)
#undef X
	return size;
}

// An index maps a hash to an entry. Entries whose hashes collide take the keys that follow, so a
// search leaves `key` at the one that a new entry should take.
#define each_candidate(entry, table, key)                                                          \
	for (uint32_t entry; ((entry) = (uint32_t)table_get(table, key)); (key)++)

static uint32_t remember(struct table *index, uint64_t key, size_t count)
{
	table_put(index, key, count - 1);
	return (uint32_t)(count - 1);
}

static const char *keep_text(struct profile *profile, const char *text, size_t size)
{
	if (!profile->text_blocks.count || profile->text_used + size >= TEXT_BLOCK_SIZE) {
		size_t block_size = size < TEXT_BLOCK_SIZE ? TEXT_BLOCK_SIZE : size + 1;

		vec_push(&profile->text_blocks, xreallocarray(NULL, block_size, 1));
		profile->text_used = 0;
		profile->text_bytes += block_size;
	}
	char *kept =
		profile->text_blocks.items[profile->text_blocks.count - 1] + profile->text_used;

	memcpy(kept, text, size);
	kept[size] = '\0';
	profile->text_used += size + 1;
	return kept;
}

// Zero when the text is new.
static uint32_t find_string(const struct profile *profile, const char *text, size_t size,
			    uint64_t *key)
{
	*key = XXH3_64bits(text, size);
	each_candidate(found, &profile->index.strings, *key) {
		const char *known = profile_text(profile, found);

		if (strnlen(known, size + 1) == size && !memcmp(known, text, size))
			return found;
	}
	return 0;
}

const char *profile_find_pair(const struct profile *profile, const struct profile_pairs *pairs,
			      const char *key)
{
	uint64_t hash;
	uint32_t string = find_string(profile, key, strlen(key), &hash);
	uint64_t number = string ? table_get(&pairs->index, string) : 0;

	return number ? profile_text(profile, pairs->list.items[number - 1].value) : NULL;
}

uint32_t profile_sized_string(struct profile *profile, const char *text, size_t size)
{
	if (!size)
		return 0;
	uint64_t key;
	uint32_t string = find_string(profile, text, size, &key);
	char *cleaned = NULL;

	if (!string && !utf8_is_clean(text, size)) {
		text = cleaned = utf8_cleaned(text, size);
		size = strlen(cleaned);
		string = find_string(profile, text, size, &key);
	}
	if (size > PROFILE_MAX_STRING) {
		for (size = PROFILE_MAX_STRING; (text[size] & 0xc0) == 0x80;) // Between characters.
			size--;
		string = find_string(profile, text, size, &key);
	}
	if (!string) {
		vec_push(&profile->strings, keep_text(profile, text, size));
		string = remember(&profile->index.strings, key, profile->strings.count);
	}
	free(cleaned);
	return string;
}

uint32_t profile_string(struct profile *profile, const char *text)
{
	return text ? profile_sized_string(profile, text, strlen(text)) : 0;
}

uint32_t profile_add_type(struct profile *profile, const char *name, const char *unit)
{
	struct profile_type added = { .name = profile_string(profile, name) };

	added.unit = profile_string(profile, unit);
	for (uint32_t type = 0; type < profile->type_count; type++)
		if (profile->types[type].name == added.name &&
		    profile->types[type].unit == added.unit)
			return type;
	assert(profile->type_count < PROFILE_MAX_TYPES);
	if (!profile->type_count)
		profile->default_type = added.name;
	added.values.items = xcalloc(profile->samples.count, sizeof(int64_t));
	added.values.count = added.values.capacity = profile->samples.count;
	profile->types[profile->type_count] = added;
	return profile->type_count++;
}

uint32_t profile_mapping(struct profile *profile, const struct profile_mapping *mapping)
{
	size_t size = offsetof(struct profile_mapping, unnamed) + sizeof(bool); // Not the padding.
	uint64_t key = XXH3_64bits(mapping, size);

	each_candidate(found, &profile->index.mappings, key)
		if (!memcmp(&profile->mappings.items[found], mapping, size))
			return found;
	vec_push(&profile->mappings, *mapping);
	return remember(&profile->index.mappings, key, profile->mappings.count);
}

uint32_t profile_function(struct profile *profile, const struct profile_function *function)
{
	uint64_t key = XXH3_64bits(function, sizeof(*function));

	each_candidate(found, &profile->index.functions, key)
		if (!memcmp(&profile->functions.items[found], function, sizeof(*function)))
			return found;
	vec_push(&profile->functions, *function);
	return remember(&profile->index.functions, key, profile->functions.count);
}

uint32_t profile_location(struct profile *profile, enum frame_kind kind, uint32_t mapping,
			  uint64_t address, const struct profile_line *lines, size_t count)
{
	uint64_t place[] = { address, (uint64_t)mapping << 32 | kind };
	size_t size = count * sizeof(*lines);
	uint64_t key = XXH3_64bits(place, sizeof(place)) + XXH3_64bits(lines, size);

	each_candidate(found, &profile->index.locations, key) {
		const struct profile_location *known = &profile->locations.items[found];

		if (known->address == address && known->mapping == mapping && known->kind == kind &&
		    known->line_count == count &&
		    (!count || !memcmp(profile->lines.items + known->first_line, lines, size)))
			return found;
	}
	struct profile_location location = {
		.address = address,
		.mapping = mapping,
		.first_line = (uint32_t)profile->lines.count,
		.line_count = (uint32_t)count,
		.kind = kind,
	};

	for (size_t i = 0; i < count; i++)
		vec_push(&profile->lines, lines[i]);
	vec_push(&profile->locations, location);
	return remember(&profile->index.locations, key, profile->locations.count);
}

// Most of a tree is unbranched chains, made in one go. A stack that directly follows its caller is
// found there and stays out of the index, which then holds only the branches.
uint32_t profile_stack(struct profile *profile, uint32_t caller, uint32_t location)
{
	uint32_t count = (uint32_t)profile->stacks.count, next = caller + 1;

	if (next < count) {
		const struct profile_stack *successor = &profile->stacks.items[next];

		if (successor->caller == caller && successor->location == location)
			return next;
		uint64_t key = (uint64_t)caller << 32 | location;
		uint32_t found = (uint32_t)table_get(&profile->index.stacks, key);

		if (found)
			return found;
		table_put(&profile->index.stacks, key, count);
	}
	vec_push(&profile->stacks, (struct profile_stack){ caller, location });
	return count;
}

static int compare_labels(const void *left, const void *right)
{
	const struct profile_label *a = left, *b = right;

	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	if (a->text != b->text)
		return a->text < b->text ? -1 : 1;
	if (a->unit != b->unit)
		return a->unit < b->unit ? -1 : 1;
	return COMPARE(a->number, b->number);
}

uint32_t profile_labels(struct profile *profile, const struct profile_label *labels, size_t count)
{
	if (!count)
		return 0;
	// Sort them in the place they will keep if they are new.
	vec_reserve(&profile->labels, count);
	struct profile_label *sorted = profile->labels.items + profile->labels.count;
	uint64_t key = 0;

	memcpy(sorted, labels, count * sizeof(*labels));
	qsort(sorted, count, sizeof(*sorted), compare_labels);
	for (size_t i = 0; i < count; i++) {
		uint64_t fields[] = { key, (uint64_t)sorted[i].key << 32 | sorted[i].text,
				      sorted[i].unit, (uint64_t)sorted[i].number };

		key = XXH3_64bits(fields, sizeof(fields));
	}
	each_candidate(found, &profile->index.label_sets, key) {
		const struct profile_label_set *known = &profile->label_sets.items[found];
		bool same = known->count == count;

		for (size_t i = 0; same && i < count; i++)
			same = !compare_labels(&profile->labels.items[known->first + i],
					       &sorted[i]);
		if (same)
			return found;
	}
	vec_push(&profile->label_sets,
		 (struct profile_label_set){ (uint32_t)profile->labels.count, (uint32_t)count });
	profile->labels.count += count;
	return remember(&profile->index.label_sets, key, profile->label_sets.count);
}

uint32_t profile_sample(struct profile *profile, uint32_t stack, uint32_t labels)
{
	uint64_t key = (uint64_t)stack << 32 | labels;
	uint64_t number = table_get(&profile->index.samples, key);

	if (!number) {
		vec_push(&profile->samples,
			 (struct profile_sample){ .stack = stack, .labels = labels });
		for (uint32_t type = 0; type < profile->type_count; type++)
			vec_push(&profile->types[type].values, 0);
		number = profile->samples.count;
		table_put(&profile->index.samples, key, number);
	}
	return (uint32_t)(number - 1);
}

static uint64_t size_of(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

void profile_add_value(struct profile *profile, uint32_t sample, uint32_t type, int64_t value)
{
	struct profile_type *column = &profile->types[type];
	int64_t *sum = &column->values.items[sample];

	*sum = (int64_t)((uint64_t)*sum + (uint64_t)value);
	if (__builtin_add_overflow(column->magnitude, size_of(value), &column->magnitude))
		column->magnitude = UINT64_MAX;
	profile->samples.items[sample].updates++;
}

struct timeline profile_take_timeline(struct profile *profile)
{
	struct timeline taken = profile->timeline;

	profile->timeline = (struct timeline){ 0 };
	each_type(type, profile_all_types(profile)) {
		profile->types[type].magnitude = 0;
		vec_each(value, &profile->types[type].values)
			*value = 0;
	}
	return taken;
}

void profile_add_event(struct profile *profile, int64_t time, uint32_t stack, uint32_t labels,
		       uint32_t types, int64_t weight)
{
	struct timeline *timeline = &profile->timeline;

	types &= profile_all_types(profile);
	each_type(type, types) {
		if (profile->types[type].magnitude <= INT64_MAX - MIN(size_of(weight), INT64_MAX))
			continue;
		profile->stats.lost_damaged++; // No reader would take the sum.
		return;
	}
	if (!types)
		return;
	struct event event = {
		.time = time > 0 ? time / MICROSECOND : 0,
		.weight = weight,
		.sample = profile_sample(profile, stack, labels),
	};

	each_type(type, types)
		profile_add_value(profile, event.sample, type, weight);
	timeline_add(timeline, timeline_track(timeline, labels, types), &event);
}
