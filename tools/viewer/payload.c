#include "tools/viewer/payload.h"

#include "common/base/deflate.h"
#include "common/profile/varint.h"

#include <string.h>
#include <sys/param.h>

// The page without its data. tools/viewer/bundle makes it from the files in web/.
extern const unsigned char viewer_shell[];

void payload_start(struct payload *payload)
{
	*payload = (struct payload){
		.description = json_object_new_object(),
		.texts = profile_create(),
	};
	payload->directory = json_set_object(payload->description, "columns");
}

void column_add(struct column *column, int64_t value)
{
	vec_reserve(&column->bytes, VARINT_MAX_SIZE);
	uint8_t *end =
		varint_put(column->bytes.items + column->bytes.count, delta_between(0, value));

	column->bytes.count = (size_t)(end - column->bytes.items);
	column->count++;
}

void column_add_text(struct column *column, struct payload *payload, const char *text)
{
	column_add(column, profile_string(payload->texts, text));
}

void payload_take(struct payload *payload, const char *name, struct column *column)
{
	json_object *entry = json_set_object(payload->directory, name);

	json_set_number(entry, "offset", (int64_t)payload->columns.count);
	json_set_number(entry, "count", (int64_t)column->count);
	if (column->count) {
		vec_reserve(&payload->columns, column->bytes.count);
		memcpy(payload->columns.items + payload->columns.count, column->bytes.items,
		       column->bytes.count);
		payload->columns.count += column->bytes.count;
	}
	vec_free(&column->bytes);
	column->count = 0;
}

void payload_take_for_type(struct payload *payload, const char *name, uint32_t type,
			   struct column *column)
{
	char *whole_name = xasprintf("%s.%u", name, type);

	payload_take(payload, whole_name, column);
	free(whole_name);
}

static void write_base64(FILE *out, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t count = MIN(size - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i <= count ? digits[group >> (18 - 6 * i) & 63] : '=', out);
	}
}

static void write_data(struct payload *payload, const char *json, FILE *out)
{
	size_t json_size = strlen(json) + 1, size;

	vec_reserve(&payload->columns, json_size);
	uint8_t *plain = payload->columns.items;

	memmove(plain + json_size, plain, payload->columns.count);
	memcpy(plain, json, json_size);
	uint8_t *packed =
		deflate_whole(DEFLATE_ZLIB, plain, json_size + payload->columns.count, &size);

	write_base64(out, packed, size);
	free(packed);
}

void payload_finish(struct payload *payload, FILE *out)
{
	json_object *strings = json_set_array(payload->description, "strings");

	vec_each(text, &payload->texts->strings)
		json_append_text(strings, *text);
	const char *json = json_object_to_json_string_ext(
		payload->description, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);

	fputs((const char *)viewer_shell, out);
	fputs("<script type=\"application/octet-stream\" id=\"payload\">", out);
	if (json) // Otherwise memory ran out, and the page says that its data is damaged.
		write_data(payload, json, out);
	fputs("</script>\n", out);
	json_object_put(payload->description);
	profile_destroy(payload->texts);
	vec_free(&payload->columns);
}
