#include "collector/runtimes/node/origins.h"

#include "collector/runtimes/node/positions.h"

#define CALLS_MAX 4096

// An item in V8's list of inlined calls.
struct inlining {
	uint64_t position;
	int32_t function; // An index into the literals, or -1 for the outermost function.
};

static void read_calls(struct origins *origins, struct functions *functions, struct v8 *v8,
		       const struct v8_code *code)
{
	uint64_t literals = code_detail(v8, code, DETAILS_LITERALS);
	size_t size;
	uint8_t *list = byte_array_copy(v8, code_detail(v8, code, DETAILS_INLININGS), &size);
	struct inlining inlining;

	for (size_t i = 0; list && i < size / sizeof(inlining) && i < CALLS_MAX; i++) {
		memcpy(&inlining, list + sizeof(inlining) * i, sizeof(inlining));
		struct inlined_call call = { inlining.position, origins->first_line };

		if (inlining.function >= 0) {
			uint64_t literal = array_item(v8, literals, (uint32_t)inlining.function);

			call.first_line = functions_frame(functions, v8, function_in(v8, literal));
		}
		vec_push(&origins->calls, call);
	}
	free(list);
}

bool origins_read(struct origins *origins, struct functions *functions, struct v8 *v8,
		  const struct v8_code *code)
{
	*origins = (struct origins){ .first_line = functions_frame(functions, v8, code->shared),
				     .version = v8_constant(v8, VERSION_MAJOR) };
	if (!origins->first_line)
		return false;
	origins->positions = byte_array_copy(v8, object_field(v8, code->object, AT_CODE_POSITIONS),
					     &origins->positions_size);
	read_calls(origins, functions, v8, code);
	return true;
}

void origins_free(struct origins *origins)
{
	free(origins->positions);
	vec_free(&origins->calls);
}

static bool are_same_bytes(const void *one, const void *other, size_t size)
{
	return one && other ? !memcmp(one, other, size) : one == other;
}

bool origins_are_equal(const struct origins *one, const struct origins *other)
{
	return one->first_line == other->first_line &&
	       one->positions_size == other->positions_size &&
	       one->calls.count == other->calls.count &&
	       are_same_bytes(one->positions, other->positions, one->positions_size) &&
	       are_same_bytes(one->calls.items, other->calls.items,
			      sizeof(struct inlined_call) * one->calls.count);
}

size_t origins_frames(const struct origins *origins, uint32_t offset,
		      uint64_t frames[static INLINED_MAX])
{
	size_t count = 0;

	if (!origins->positions && origins->positions_size)
		return 0;
	struct source_position position = position_find(
		cursor_over(origins->positions, origins->positions_size), origins->version, offset);

	while (position.inlining != NOT_INLINED) {
		if ((size_t)position.inlining >= origins->calls.count || count == INLINED_MAX - 1)
			return 0;
		struct inlined_call call = origins->calls.items[position.inlining];

		if (!call.first_line)
			return 0;
		frames[count++] = script_frame_at(call.first_line, position.offset);
		position = position_unpack(call.position);
	}
	frames[count] = script_frame_at(origins->first_line, position.offset);
	return count + 1;
}
