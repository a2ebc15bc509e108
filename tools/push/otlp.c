// OTLP over HTTP, with the variables of OpenTelemetry's specification.
#include "tools/export/otlp.h"
#include "common/base/clock.h"
#include "common/base/deflate.h"
#include "tools/cli/options.h"
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"
#include "tools/export/otlp.pb-c.h"
#include "tools/push/protocol.h"
#include "tools/push/pyroscope.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PROTOBUF "application/x-protobuf"
#define PROFILES_PATH "/v1development/profiles"
#define DEFAULT_TIMEOUT (10 * SECOND)

struct option_name {
	char text[64];
};

// The variable for profiles if that is set, and otherwise the one for all signals.
static struct option_name option(const char *ending)
{
	struct option_name name;

	snprintf(name.text, sizeof(name.text), "OTEL_EXPORTER_OTLP_PROFILES_%s", ending);
	if (!variable(name.text))
		snprintf(name.text, sizeof(name.text), "OTEL_EXPORTER_OTLP_%s", ending);
	return name;
}

static int read_headers(struct target *target, const char *text, struct error *error)
{
	text_pairs headers;
	int err = pairs_parse(text, &headers, error);

	vec_each(header, &headers)
		err = err ?: server_add_header(&target->server, header->key, header->value, error);
	pairs_free(&headers);
	return err;
}

static int read_compression(struct target *target, const char *text, struct error *error)
{
	int choice = cli_choose(text, (const char *[]){ "none", "gzip", NULL }, error);

	target->compresses = choice != 0;
	return choice < 0 ? choice : 0;
}

static int read_timeout(struct target *target, const char *text, struct error *error)
{
	uint64_t milliseconds;

	if (parse_count(text, &milliseconds, error) || milliseconds > INT32_MAX)
		return fail(error, EINVAL, "expected a number of milliseconds, such as 10000");
	target->server.timeout = (int64_t)milliseconds * MILLISECOND;
	return 0;
}

bool otlp_has_endpoint(void)
{
	return variable(option("ENDPOINT").text);
}

static bool is_for_profiles(struct option_name name)
{
	return strstr(name.text, "_PROFILES_");
}

// The endpoint for all signals gets our path at its end. That for profiles is used as it is.
static int use_endpoint(struct target *target, struct error *error)
{
	struct option_name name = option("ENDPOINT"), protocol = option("PROTOCOL");
	const char *url = variable(name.text);
	bool is_whole = is_for_profiles(name);

	if (!url)
		return fail(error, EINVAL, "%s is not set; set it, or give a URL", name.text);
	if (!strcasecmp(variable(protocol.text) ?: "", "grpc") &&
	    (!is_whole || is_for_profiles(protocol)))
		return fail(
			error, EINVAL,
			"%s is grpc, and ringside sends only http/protobuf; give the URL of the "
			"receiver's HTTP port, which is usually 4318",
			protocol.text);
	if (target_use_url(target, url, is_whole ? "" : PROFILES_PATH, error))
		return fail(error, EINVAL, "%s: %s", name.text, error->text);
	if (is_whole && url[strlen(url) - 1] == '/') {
		free(target->address);
		target->address = xasprintf("%s/", target->name);
		free(target->name);
		target->name = xstrdup(target->address);
	}
	return 0;
}

static int configure(struct target *target, const char *url, struct error *error)
{
	static const struct {
		const char *ending;
		int (*read)(struct target *target, const char *text, struct error *error);
		bool may_be_ignored; // As the specification asks: other programs share the
				     // variable.
	} options[] = { { "HEADERS", read_headers, false },
			{ "COMPRESSION", read_compression, true },
			{ "TIMEOUT", read_timeout, true } };
	struct server *server = &target->server;

	target->compresses = true;
	server->timeout = DEFAULT_TIMEOUT;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		struct option_name name = option(options[i].ending);

		if (!variable(name.text) || !options[i].read(target, variable(name.text), error))
			continue;
		if (!options[i].may_be_ignored)
			return fail(error, EINVAL, "%s: %s", name.text, error->text);
		print_warning("%s is ignored: %s", name.text, error->text);
	}
	int err = server_find_file(option("CERTIFICATE").text, &server->authority_file, error);

	err = err
		      ?: server_find_file(option("CLIENT_CERTIFICATE").text,
					  &server->certificate_file, error);
	err = err ?: server_find_file(option("CLIENT_KEY").text, &server->key_file, error);
	if (err)
		return err;
	return strcmp(url, URL_FROM_OTEL) ? target_use_url(target, url, PROFILES_PATH, error)
					  : use_endpoint(target, error);
}

static void compress_body(struct http_call *call)
{
	struct bytes plain = call->body;

	call->body.data = deflate_whole(DEFLATE_GZIP, plain.data, plain.size, &call->body.size);
	call->is_gzip = true;
	free(plain.data);
}

// Pyroscope turns each sample type into a pprof of its own, in which samples share no stacks.
static size_t size_in_pyroscope(const struct profile *part, struct bytes request)
{
	const size_t frame_size = 3, label_size = 10;
	size_t size = request.size;

	vec_each(sample, &part->samples) {
		size += label_size * part->label_sets.items[sample->labels].count;
		for (uint32_t at = sample->stack; at; at = part->stacks.items[at].caller)
			size += frame_size;
	}
	return size * part->type_count;
}

// Pyroscope's limits are the strictest. The OpenTelemetry Collector's is 20 MiB.
static bool add_part(struct request_set *requests, struct profile *part, bool is_single)
{
	if (part->samples.count > PYROSCOPE_SAMPLES_MAX)
		return false;
	struct http_call call = { .method = "POST",
				  .content_type = PROTOBUF,
				  .body = otlp_encode(part, OTLP_CPU_AS_SAMPLES) };

	if (!is_single && size_in_pyroscope(part, call.body) > PYROSCOPE_BYTES_MAX) {
		free(call.body.data);
		return false;
	}
	if (requests->target->compresses)
		compress_body(&call);
	call.url = xstrdup(requests->target->address);
	vec_push(&requests->calls, call);
	return true;
}

static bool add_whole(struct request_set *requests)
{
	if (requests->profile->samples.count > PYROSCOPE_SAMPLES_MAX)
		return false;
	struct profile *whole = profile_copy(requests->profile, NULL);

	bool is_added = !whole->samples.count || add_part(requests, whole, false);

	profile_destroy(whole);
	return is_added;
}

// The types of a large profile go apart. A rate limit could otherwise let some types of a request
// in and turn the others away, and the next try would count the first ones twice.
static void pack(struct request_set *requests)
{
	const struct profile *profile = requests->profile;

	if (add_whole(requests))
		return;
	for (uint32_t type = 0; type < profile->type_count; type++)
		if (!otlp_repeats_cpu(profile, type))
			pack_in_parts(requests,
				      (struct merge_options){ .only_type = &profile->types[type] },
				      add_part);
}

static void judge_success(const struct target *target, const struct http_call *call,
			  struct push_result *result)
{
	Otlp__Response *response =
		otlp__response__unpack(NULL, call->answer.count, (uint8_t *)call->answer.items);
	const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;

	if (partial) {
		struct quotation said = server_quote(&target->server, partial->error_message,
						     strlen(partial->error_message));

		result->verdict = partial->rejected_profiles ? PUSH_PARTLY_ACCEPTED : PUSH_ACCEPTED;
		if (partial->rejected_profiles)
			fail(&result->reason, 0, "%" PRId64 " rejected: %s",
			     partial->rejected_profiles, said.text);
		else
			fail(&result->reason, 0, "%s", said.text);
	}
	otlp__response__free_unpacked(response, NULL);
}

static void judge(const struct target *target, const struct http_call *call,
		  struct push_result *result)
{
	long code = call->status;

	if (http_succeeded(call)) {
		judge_success(target, call, result);
		return;
	}
	// It should be a google.rpc.Status, but some servers send text.
	Otlp__Status *status = strcasestr(call->answer_type, PROTOBUF)
				       ? otlp__status__unpack(NULL, call->answer.count,
							      (uint8_t *)call->answer.items)
				       : NULL;

	bool is_pyroscope_down = code == 500 &&
				 http_answer_has(call, "failed to make a GRPC request") &&
				 !pyroscope_blames_profile(call);

	result->verdict = is_pyroscope_down ? PUSH_DELAYED : verdict_of_status(code);
	if (status)
		push_result_quote(result, target, code, status->message, strlen(status->message));
	else
		push_result_quote(result, target, code, call->answer.items, call->answer.count);
	otlp__status__free_unpacked(status, NULL);
}

const struct protocol otlp_protocol = {
	.name = "otlp",
	.address_hint = "OTLP's port is usually 4318",
	.not_found_hint = "an OpenTelemetry Collector needs a pipeline for them and "
			  "--feature-gates=service.profilesSupport, and its port is usually 4318",
	.splits_by_service = true,
	.configure = configure,
	.pack = pack,
	.judge = judge,
};
