#include "tools/report/json.h"

#include "common/base/text.h"
#include "tools/cli/terminal.h"

#include <string.h>

static json_object *set(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, value);
	return value;
}

void json_set_text(json_object *object, const char *key, const char *text)
{
	set(object, key, text ? json_object_new_string(text) : NULL);
}

void json_set_number(json_object *object, const char *key, int64_t number)
{
	set(object, key, json_object_new_int64(number));
}

json_object *json_set_object(json_object *object, const char *key)
{
	return set(object, key, json_object_new_object());
}

json_object *json_set_array(json_object *object, const char *key)
{
	return set(object, key, json_object_new_array());
}

json_object *json_append_object(json_object *array)
{
	json_object *element = json_object_new_object();

	json_object_array_add(array, element);
	return element;
}

void json_append_text(json_object *array, const char *text)
{
	json_object_array_add(array, json_object_new_string(text));
}

void json_print(json_object *object)
{
	const char *text = json_object_to_json_string_ext(
		object,
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);

	// json-c escapes only the controls below the space.
	for (const char *end = text + strlen(text); text < end;) {
		uint32_t character = utf8_next(&text, end);
		char bytes[4];

		if (character >= ' ' && is_unsafe_on_terminal(character))
			printf("\\u%04x", character);
		else
			fwrite_unlocked(bytes, 1, (size_t)(utf8_put(bytes, character) - bytes),
					stdout);
	}
	putchar('\n');
	json_object_put(object);
}
