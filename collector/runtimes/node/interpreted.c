#include "collector/runtimes/node/interpreted.h"

#include "collector/runtimes/node/positions.h"
#include "collector/runtimes/node/sighting.h"

#include <xxhash.h>

#define AT_FEEDBACK_SHARED 24
#define KNOWN_MAX 200000 // Beyond this the cache starts again.

struct bytecode_owner {
	uint64_t shared, identity;
	uint64_t first_line; // A frame's offset.
	uint64_t closure;    // Of the last frame that got this name.
	bool is_lasting;
	struct sighting seen;
};

// The closure's own type is not checked, since the copy that a collection leaves behind lacks it.
static uint64_t find_shared(struct v8 *v8, const struct bytecode_frame *frame)
{
	uint64_t shared = object_field(v8, frame->closure, AT_CLOSURE_SHARED);

	for (size_t i = 0; function_bytecode(v8, shared) != frame->bytecode; i++) {
		if (i == ARRAY_SIZE(frame->feedback))
			return 0;
		shared = object_word(v8, frame->feedback[i], AT_FEEDBACK_SHARED);
	}
	return shared;
}

// Reads whose the bytecode is now. `owner` is whose it was before, or NULL.
static struct bytecode_owner *look(struct interpreted *interpreted, struct functions *functions,
				   struct v8 *v8, const struct bytecode_frame *frame,
				   struct bytecode_owner *owner)
{
	if (!object_as(v8, frame->bytecode, TYPE_BYTECODE))
		return owner;
	struct v8_heap *heap = sighting_begin(v8, frame->bytecode);
	uint64_t shared = find_shared(v8, frame);
	struct bytecode_owner found = { .shared = shared,
					.identity = function_identity(v8, shared),
					.first_line = functions_frame(functions, v8, shared) };

	// What is left of a dead function may lead to its successor's script, so the name counts
	// too.
	if (owner && owner->identity == found.identity && owner->first_line == found.first_line)
		found.seen = owner->seen;
	found.is_lasting = functions_is_lasting(functions, v8, shared);
	if (!found.first_line || !sighting_end(v8, heap, &found.seen))
		return owner;
	owner = table_get_or_create(&interpreted->owners, frame->bytecode, sizeof(*owner));
	*owner = found;
	return owner;
}

static bool fits_frame(struct v8 *v8, const struct bytecode_owner *owner,
		       const struct bytecode_frame *frame)
{
	return owner->is_lasting &&
	       ((is_object(frame->closure) && frame->closure == owner->closure) ||
		(owner->seen.read_at == v8->memory.epoch &&
		 find_shared(v8, frame) == owner->shared));
}

static bool needs_look(struct v8 *v8, struct bytecode_owner *owner,
		       const struct bytecode_frame *frame)
{
	return !sighting_covers(v8, &owner->seen) && !sighting_is_fresh(v8, &owner->seen) &&
	       !(owner->seen.read_at >= v8->sample.time && fits_frame(v8, owner, frame));
}

static struct bytecode_owner *find_owner(struct interpreted *interpreted,
					 struct functions *functions, struct v8 *v8,
					 const struct bytecode_frame *frame)
{
	struct bytecode_owner *owner = table_get_pointer(&interpreted->owners, frame->bytecode);

	if (!owner || needs_look(v8, owner, frame))
		owner = look(interpreted, functions, v8, frame, owner);
	if (!owner || !(sighting_covers(v8, &owner->seen) ||
			sighting_outlasts_heap(v8, &owner->seen) || fits_frame(v8, owner, frame)))
		return NULL;
	owner->closure = frame->closure;
	return owner;
}

// Zero if the bytecode has no table, which V8 makes only once something needs lines.
static uint64_t frame_at(struct v8 *v8, const struct bytecode_owner *owner,
			 const struct bytecode_frame *frame)
{
	size_t size;
	uint8_t *table = byte_array_copy(
		v8, object_field(v8, frame->bytecode, AT_BYTECODE_POSITIONS), &size);

	if (!table)
		return 0;
	struct source_position position = position_find(
		cursor_over(table, size), v8_constant(v8, VERSION_MAJOR), (uint32_t)frame->offset);

	free(table);
	return script_frame_at(owner->first_line, position.offset);
}

uint64_t interpreted_frame(struct interpreted *interpreted, struct functions *functions,
			   struct v8 *v8, const struct bytecode_frame *frame)
{
	if (interpreted->owners.count + interpreted->frames.count > KNOWN_MAX)
		interpreted_forget(interpreted);
	const struct bytecode_owner *owner =
		is_object(frame->bytecode) ? find_owner(interpreted, functions, v8, frame) : NULL;

	if (!owner || frame->offset == NO_POSITION)
		return owner ? owner->first_line : 0;
	uint64_t key =
		XXH3_64bits_withSeed(&frame->offset, sizeof(frame->offset), owner->first_line);
	uint64_t found = table_get(&interpreted->frames, key);

	if (found)
		return found;
	found = frame_at(v8, owner, frame);
	if (!found || !sighting_still_holds(v8, &owner->seen))
		return owner->first_line;
	table_put(&interpreted->frames, key, found);
	return found;
}

void interpreted_forget(struct interpreted *interpreted)
{
	table_free_with_values(&interpreted->owners);
	table_free(&interpreted->frames);
}
