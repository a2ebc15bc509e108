#include "common/profile/stack_id.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

static struct stack_id digest(const void *data, size_t size)
{
	XXH128_canonical_t canonical;
	struct stack_id id;

	XXH128_canonicalFromHash(&canonical, XXH3_128bits(data, size));
	memcpy(id.bytes, canonical.digest, sizeof(id.bytes));
	return id;
}

static struct stack_id join(struct stack_id first, struct stack_id second)
{
	struct stack_id both[] = { first, second };

	return digest(both, sizeof(both));
}

// Digests of texts are kept, since many locations share one that may be long.
static struct stack_id text_digest(const struct profile *profile, uint32_t string,
				   struct stack_id *known)
{
	const char *text = profile_text(profile, string);

	if (!memcmp(&known[string], &(struct stack_id){ 0 }, sizeof(*known)))
		known[string] = digest(text, strlen(text));
	return known[string];
}

static struct stack_id location_id(const struct profile *profile,
				   const struct profile_location *location, struct stack_id *texts)
{
	uint32_t build_id = profile->mappings.items[location->mapping].build_id;
	struct stack_id id = { 0 };

	// The kernel is placed anew at each boot, so only the names of its frames last.
	if (build_id && location->kind == FRAME_NATIVE && location->address) {
		uint64_t offset = htole64(profile_file_offset(profile, location));

		return join(text_digest(profile, build_id, texts), digest(&offset, sizeof(offset)));
	}
	for (uint32_t frame = profile_frame_count(location); frame--;) {
		uint32_t name = profile_frame_function(profile, location, frame)->name;
		struct name_buffer buffer;
		const char *text = profile_frame_name(profile, location, frame, &buffer);

		id = join(id,
			  name ? text_digest(profile, name, texts) : digest(text, strlen(text)));
	}
	return id;
}

struct stack_id *stack_ids(const struct profile *profile)
{
	struct stack_id *texts = xcalloc(profile->strings.count, sizeof(*texts));
	struct stack_id *locations = xcalloc(profile->locations.count, sizeof(*locations));
	struct stack_id *stacks = xcalloc(profile->stacks.count, sizeof(*stacks));

	for (size_t i = 1; i < profile->locations.count; i++)
		locations[i] = location_id(profile, &profile->locations.items[i], texts);
	for (size_t i = 1; i < profile->stacks.count; i++)
		stacks[i] = join(stacks[profile->stacks.items[i].caller],
				 locations[profile->stacks.items[i].location]);
	free(locations);
	free(texts);
	return stacks;
}

const char *stack_id_text(const struct stack_id *id, struct name_buffer *buffer)
{
	for (size_t i = 0; i < sizeof(id->bytes); i++)
		snprintf(buffer->text + 2 * i, 3, "%02x", id->bytes[i]);
	return buffer->text;
}
