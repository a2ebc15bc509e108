// Pyroscope's /ingest, within its default limits. It names a whole request's metric after one
// sample type, so each type goes alone.
#include "common/base/clock.h"
#include "common/profile/origin.h"
#include "tools/bucket/keys.h"
#include "tools/export/type_period.h"
#include "tools/push/protocol.h"

#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>

#define SAMPLES_MAX 16000
#define BYTES_MAX 1900000 // Before compression. More than its burst of 2 MB would never get in.
// A sample's labels join those of its series, which may have 30 with Pyroscope's own.
#define SERIES_LABELS_MAX 12
#define SAMPLE_LABELS_MAX 10
#define VALUE_MAX 1024
#define TIMEOUT (30 * SECOND)
#define BOUNDARY "ringside-5d0c1b7e9a3f46e2b8d1c4a7f0e39b62"
#define FORM_PART(name)                                                                            \
	"--" BOUNDARY "\r\nContent-Disposition: form-data; name=\"" name "\"; filename=\"" name    \
	"\"\r\n\r\n"

static const char *const known_types[] = { "cpu",          "samples",       "wall",
					   "alloc_space",  "alloc_objects", "inuse_space",
					   "inuse_objects" };

static int configure(struct target *target, const char *url, struct error *error)
{
	const char *tenant = variable("PYROSCOPE_TENANT_ID");
	const char *user = variable("PYROSCOPE_BASIC_AUTH_USER");
	int err = target_use_url(target, url, "/ingest", error);

	target->server.timeout = TIMEOUT;
	if (user && !target->server.user)
		server_set_login(&target->server, user,
				 variable("PYROSCOPE_BASIC_AUTH_PASSWORD") ?: "");
	if (!err && tenant)
		err = server_add_header(&target->server, "X-Scope-OrgID", tenant, error);
	return err;
}

// In Prometheus's syntax, and never one of the reserved names.
static struct key_word label_name(const char *key)
{
	bool is_plain = isascii(*key) && isalpha(*key) && strcmp(key, "service_name") != 0;
	char *marked = xasprintf("%s%s", is_plain ? "" : "x_", key);
	struct key_word name = key_word(marked);

	for (char *c = name.text; (c = strpbrk(c, ".-"));)
		*c = '_';
	free(marked);
	return name;
}

// Pyroscope drops numbers, and makes a series of each value of a label other than "span_id" and
// "trace_id".
static uint32_t relabel(const void *context, struct profile *into, const struct profile *from,
			uint32_t labels)
{
	struct profile_label_set set = from->label_sets.items[labels];
	struct profile_label kept[SAMPLE_LABELS_MAX];
	size_t count = 0;

	(void)context;
	for (uint32_t i = set.first; i < set.first + set.count && count < SAMPLE_LABELS_MAX; i++) {
		const char *key = profile_text(from, from->labels.items[i].key);
		const char *text = profile_text(from, from->labels.items[i].text);
		bool is_new = true;

		if (!*text || !strcmp(key, "local root span id"))
			continue;
		kept[count] = (struct profile_label){
			.key = profile_string(into, label_name(key).text),
			.text = profile_sized_string(into, text, strnlen(text, VALUE_MAX)),
		};
		for (size_t other = 0; other < count; other++)
			is_new &= kept[other].key != kept[count].key;
		count += is_new;
	}
	return profile_labels(into, kept, count);
}

// "service{key=value,key=value}", which has no way to escape anything.
static char *series_name(const struct profile *profile)
{
	struct origin_pair *pairs = profile_origins(profile);
	struct key_word names[SERIES_LABELS_MAX];
	char *name = xasprintf(
		"%s{", key_word(profile_origin(profile, "service") ?: UNKNOWN_SERVICE).text);
	size_t count = 0;

	for (const struct origin_pair *pair = pairs; pair->key && count < SERIES_LABELS_MAX;
	     pair++) {
		bool is_new = *pair->value && strcmp(pair->key, "service") != 0;

		names[count] = label_name(pair->key);
		for (size_t other = 0; other < count; other++)
			is_new &= strcmp(names[other].text, names[count].text) != 0;
		if (!is_new)
			continue;
		char *value = xasprintf("%.*s", VALUE_MAX, pair->value), *shorter = name;

		for (char *c = value; (c = strpbrk(c, "{},="));)
			*c = '_';
		name = xasprintf("%s%s%s=%s", shorter, count ? "," : "", names[count].text, value);
		count++;
		free(shorter);
		free(value);
	}
	char *whole = xasprintf("%s}", name), *encoded = url_encode(whole, "");

	free(whole);
	free(name);
	free(pairs);
	return encoded;
}

// A type that Pyroscope does not know has to be described, in a form beside the profile.
static void describe_type(struct http_call *call, const char *name, const char *unit)
{
	json_object *types = json_object_new_object(), *type = json_object_new_object();

	json_object_object_add(type, "units", json_object_new_string(unit));
	json_object_object_add(types, name, type);
	char *head = xasprintf(FORM_PART("sample_type_config") "%s\r\n" FORM_PART("profile"),
			       json_object_to_json_string(types));
	static const char tail[] = "\r\n--" BOUNDARY "--\r\n";
	size_t size = strlen(head) + call->body.size + strlen(tail);
	char *form = xreallocarray(NULL, size + 1, 1);

	strcpy(mempcpy(stpcpy(form, head), call->body.data, call->body.size), tail);
	free(call->body.data);
	call->body = (struct bytes){ (uint8_t *)form, size };
	call->content_type = "multipart/form-data; boundary=" BOUNDARY;
	json_object_put(types);
	free(head);
}

static uint32_t size_inside(struct bytes gzip)
{
	uint32_t size;

	memcpy(&size, gzip.data + gzip.size - sizeof(size), sizeof(size));
	return le32toh(size);
}

static bool add_part(struct shipment *shipment, struct profile *part, bool is_single)
{
	const char *type = profile_text(part, part->types[0].name);
	struct type_period period = type_period(part, 0);
	bool is_known = false;

	if (part->samples.count > SAMPLES_MAX)
		return false;
	profile_set_period(part, period.type, period.unit, period.length);
	struct http_call call = { .method = "POST",
				  .content_type = "application/octet-stream",
				  .body = store_encode_gzip(part) };

	if (size_inside(call.body) > BYTES_MAX && !is_single) {
		free(call.body.data);
		return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(known_types); i++)
		is_known |= !strcmp(type, known_types[i]);
	if (!is_known)
		describe_type(&call, type, profile_text(part, part->types[0].unit));
	char *name = series_name(part);

	call.url = xasprintf("%s?name=%s&from=%" PRId64 "&until=%" PRId64 "&format=pprof",
			     shipment->target->address, name, part->start / SECOND,
			     part->end / SECOND + 1);
	free(name);
	vec_push(&shipment->calls, call);
	return true;
}

static void pack(struct shipment *shipment)
{
	const struct profile *profile = shipment->profile;

	for (uint32_t type = 0; type < profile->type_count; type++)
		pack_in_parts(shipment,
			      (struct merge_options){ .only_type = &profile->types[type],
						      .relabel = relabel },
			      add_part);
}

static void judge(const struct target *target, const struct http_call *call,
		  struct receipt *receipt)
{
	long code = call->status;

	if (http_succeeded(call))
		return;
	if (code == 400 || code == 413 || code == 422 || code == 500)
		receipt->verdict = PUSH_REFUSED;
	else
		receipt->verdict = code == 429 || code > 501 ? PUSH_DELAYED : PUSH_BLOCKED;
	receipt_quote(receipt, target, code, call->answer.items, call->answer.count);
}

const struct protocol pyroscope_protocol = {
	.name = "pyroscope",
	.address_hint = "give Pyroscope's own address, whose port is usually 4040",
	.configure = configure,
	.pack = pack,
	.judge = judge,
};
