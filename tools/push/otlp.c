// OTLP over HTTP, with the variables and the rules for retrying of OpenTelemetry's specification.
#include "tools/export/otlp.h"
#include "common/base/clock.h"
#include "tools/cli/units.h"
#include "tools/export/otlp.pb-c.h"
#include "tools/push/protocol.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#define PROTOBUF "application/x-protobuf"
#define REQUEST_MAX ((size_t)64 << 20)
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

	target->compresses = choice;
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

static int configure(struct target *target, const char *url, struct error *error)
{
	static const struct {
		const char *ending;
		int (*read)(struct target *target, const char *text, struct error *error);
	} options[] = { { "HEADERS", read_headers },
			{ "COMPRESSION", read_compression },
			{ "TIMEOUT", read_timeout } };
	struct server *server = &target->server;

	target->compresses = true;
	server->timeout = DEFAULT_TIMEOUT;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		struct option_name name = option(options[i].ending);

		if (variable(name.text) && options[i].read(target, variable(name.text), error))
			return fail(error, EINVAL, "%s: %s", name.text, error->text);
	}
	int err = server_find_file(option("CERTIFICATE").text, &server->authority_file, error);

	err = err
		      ?: server_find_file(option("CLIENT_CERTIFICATE").text,
					  &server->certificate_file, error);
	err = err ?: server_find_file(option("CLIENT_KEY").text, &server->key_file, error);
	return err ?: target_use_url(target, url, "/v1development/profiles", error);
}

// If it cannot, the body goes as it is.
static void compress_body(struct http_call *call)
{
	const int gzip_window = MAX_WBITS + 16, level = 4;
	z_stream stream = { .next_in = call->body.data, .avail_in = (uInt)call->body.size };

	if (deflateInit2(&stream, level, Z_DEFLATED, gzip_window, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return;
	stream.avail_out = (uInt)deflateBound(&stream, call->body.size);
	uint8_t *packed = stream.next_out = xreallocarray(NULL, stream.avail_out, 1);

	deflate(&stream, Z_FINISH);
	free(call->body.data);
	call->body = (struct bytes){ packed, stream.total_out };
	call->is_gzip = true;
	deflateEnd(&stream);
}

static bool add_part(struct shipment *shipment, struct profile *part, bool is_single)
{
	struct http_call call = { .method = "POST",
				  .content_type = PROTOBUF,
				  .body = otlp_encode(part) };

	if (call.body.size > REQUEST_MAX && !is_single) {
		free(call.body.data);
		return false;
	}
	if (shipment->target->compresses)
		compress_body(&call);
	call.url = xstrdup(shipment->target->address);
	vec_push(&shipment->calls, call);
	return true;
}

static void pack(struct shipment *shipment)
{
	pack_in_parts(shipment, (struct merge_options){ 0 }, add_part);
}

static void judge_success(const struct target *target, const struct http_call *call,
			  struct receipt *receipt)
{
	Otlp__Response *response =
		otlp__response__unpack(NULL, call->answer.count, (uint8_t *)call->answer.items);
	const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;

	if (partial) {
		struct quotation said = server_quote(&target->server, partial->error_message,
						     strlen(partial->error_message));

		receipt->verdict =
			partial->rejected_profiles ? PUSH_PARTLY_ACCEPTED : PUSH_ACCEPTED;
		if (partial->rejected_profiles)
			fail(&receipt->reason, 0, "%" PRId64 " rejected: %s",
			     partial->rejected_profiles, said.text);
		else
			fail(&receipt->reason, 0, "%s", said.text);
	}
	otlp__response__free_unpacked(response, NULL);
}

static void judge(const struct target *target, const struct http_call *call,
		  struct receipt *receipt)
{
	long code = call->status;

	if (http_succeeded(call)) {
		judge_success(target, call, receipt);
		return;
	}
	// It should be a google.rpc.Status, but some servers send text.
	Otlp__Status *status = strcasestr(call->answer_type, PROTOBUF)
				       ? otlp__status__unpack(NULL, call->answer.count,
							      (uint8_t *)call->answer.items)
				       : NULL;

	receipt->verdict =
		code == 429 || (code >= 502 && code <= 504) ? PUSH_DELAYED : PUSH_REFUSED;
	if (status)
		receipt_quote(receipt, target, code, status->message, strlen(status->message));
	else
		receipt_quote(receipt, target, code, call->answer.items, call->answer.count);
	otlp__status__free_unpacked(status, NULL);
}

const struct protocol otlp_protocol = {
	.name = "otlp",
	.address_hint = "OTLP's port is usually 4318",
	.configure = configure,
	.pack = pack,
	.judge = judge,
};
