#include "collector/runtimes/node/functions.h"

#include "common/base/text.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#define AT_SHARED_DATA 8
#define AT_INTERPRETER_DATA_BYTECODE 8
#define AT_WRAPPER_SHARED 8
#define AT_DEBUG_INFO_SCRIPT 24

// Places in a ScopeInfo.
#define SCOPE_LOCAL_COUNT 2
#define SCOPE_START 3 // If that is before SCOPE_FIRST_LOCAL.
// These count from the end of the locals.
#define SCOPE_NAME 0
#define SCOPE_INFERRED_NAME 2
#define SCOPE_LATE_START 3

// Under a debugger or coverage, Node 20 and earlier put a DebugInfo in the script's place.
static uint64_t script_of(struct v8 *v8, uint64_t shared)
{
	uint64_t script = object_field(v8, object_as(v8, shared, TYPE_SHARED), AT_SHARED_SCRIPT);

	return object_as(v8, script, TYPE_SCRIPT)
		       ?: object_as(v8, object_word(v8, script, AT_DEBUG_INFO_SCRIPT), TYPE_SCRIPT);
}

// V8 numbers a script's functions in the order of the source. The top level is zero.
static uint32_t number_in_script(struct v8 *v8, uint64_t shared)
{
	return (uint32_t)object_number(v8, shared, v8_constant(v8, AT_SHARED_FLAGS) + 4, 4);
}

uint64_t function_identity(struct v8 *v8, uint64_t shared)
{
	uint64_t script = script_of(v8, shared);
	uint32_t number = number_in_script(v8, shared);

	return script ? XXH3_64bits_withSeed(&number, sizeof(number), script_identity(v8, script))
		      : 0;
}

// From Node 22 on, compiled code may hold it in a wrapper.
uint64_t function_in(struct v8 *v8, uint64_t value)
{
	return object_as(v8, value, TYPE_SHARED)
		       ?: object_as(v8, object_word(v8, value, AT_WRAPPER_SHARED), TYPE_SHARED);
}

uint64_t function_bytecode(struct v8 *v8, uint64_t shared)
{
	uint64_t data = object_word(v8, object_as(v8, shared, TYPE_SHARED), AT_SHARED_DATA);

	if (object_as(v8, data, TYPE_CODE))
		data = object_field(v8, data, AT_CODE_DETAILS);
	return bytecode_in(v8, data);
}

uint64_t bytecode_in(struct v8 *v8, uint64_t data)
{
	if (object_as(v8, data, TYPE_INTERPRETER_DATA))
		data = object_word(v8, data, AT_INTERPRETER_DATA_BYTECODE);
	return object_as(v8, data, TYPE_BYTECODE);
}

static uint64_t scope_item(struct v8 *v8, uint64_t scope, uint64_t index)
{
	return object_word(v8, scope, sizeof(uint64_t) * (index + 1));
}

// Each local has a name and a word of flags, but many names go into one hash table instead.
static uint64_t end_of_locals(struct v8 *v8, uint64_t scope)
{
	uint64_t first = v8_constant(v8, SCOPE_FIRST_LOCAL);
	uint64_t count = (uint32_t)integer_of(scope_item(v8, scope, SCOPE_LOCAL_COUNT));

	return first + count + (!count || is_string(v8, scope_item(v8, scope, first)) ? count : 1);
}

// Returns where the function starts in its script, or a negative number. The name is its own, or
// else what V8 infers from an assignment.
static int32_t read_scope(struct v8 *v8, uint64_t scope, char name[static NAMED_TEXT_MAX])
{
	uint64_t end = end_of_locals(v8, scope);
	uint64_t start = scope_item(v8, scope,
				    v8_constant(v8, SCOPE_FIRST_LOCAL) > SCOPE_START
					    ? SCOPE_START
					    : end + SCOPE_LATE_START);

	string_text(v8, scope_item(v8, scope, end + SCOPE_NAME), name);
	if (!*name)
		string_text(v8, scope_item(v8, scope, end + SCOPE_INFERRED_NAME), name);
	return is_integer(start) ? integer_of(start) : -1;
}

bool functions_is_lasting(struct functions *functions, struct v8 *v8, uint64_t shared)
{
	uint64_t object = script_of(v8, shared);
	const struct script *script =
		object ? scripts_find(&functions->scripts, functions->names, v8, object) : NULL;
	const char *file = script ? script_file(script) : NULL;

	return file && (*file == '/' || text_starts_with(file, "node:"));
}

uint64_t functions_frame(struct functions *functions, struct v8 *v8, uint64_t shared)
{
	uint64_t object = script_of(v8, shared);
	uint64_t scope = object_as(v8, object_field(v8, shared, AT_SHARED_NAME), TYPE_SCOPE);
	struct script *script =
		object && scope ? scripts_find(&functions->scripts, functions->names, v8, object)
				: NULL;
	char text[NAMED_TEXT_MAX] = "";

	if (!script)
		return 0;
	uint32_t number = number_in_script(v8, shared);
	int32_t start = number ? read_scope(v8, scope, text) : 0;
	const char *file = script_file(script) ? basename(script_file(script)) : "eval";

	// Node wraps a CommonJS module in a function that starts where the file does.
	if (!*text && start <= 0 && number <= 1)
		snprintf(text, sizeof(text), "(script %s)", file);
	// Not by its line, which would change with every edit above it.
	if (!*text)
		snprintf(text, sizeof(text), "(anonymous %s#%u)", file, number);
	if (!object_still_holds(v8, shared, v8_constant(v8, AT_SHARED_NAME), scope))
		return 0;
	return script_frame(script, functions->names, text, start < 0 ? 0 : start);
}
