#include "tools/remote/http.h"

#include "common/base/chance.h"
#include "common/base/clock.h"
#include "tools/cli/version.h"
#include "tools/remote/curl.h"
#include "tools/remote/signature.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define CONNECT_SECONDS 10L
#define STALL_SECONDS 30L
#define BACK_OFF_FIRST (500 * MILLISECOND)
#define BACK_OFF_MAX (60 * SECOND)
#define RETRY_AFTER_MAX 86400

_Static_assert(sizeof((struct http_call){ 0 }.failure) >= CURL_ERROR_SIZE, "libcurl fills it");

struct http_client {
	const struct server *server;
	CURLM *multi;
	_Atomic int64_t deadline;
};

struct http_client *http_client_create(const struct server *server)
{
	struct http_client *client = xcalloc(1, sizeof(*client));

	client->server = server;
	client->multi = curl.multi_init();
	client->deadline = INT64_MAX;
	return client;
}

void http_client_destroy(struct http_client *client)
{
	if (client)
		curl.multi_cleanup(client->multi);
	free(client);
}

void http_client_set_deadline(struct http_client *client, int64_t deadline)
{
	client->deadline = deadline;
	curl.multi_wakeup(client->multi);
}

static size_t take_answer(char *data, size_t one, size_t size, void *context)
{
	struct http_call *call = context;

	(void)one;
	if (call->answer.count + size > (call->answer_max ?: HTTP_ANSWER_MAX))
		return 0;
	vec_reserve(&call->answer, size + 1);
	memcpy(call->answer.items + call->answer.count, data, size);
	call->answer.count += size;
	return size;
}

#define SET(option, value) curl.easy_setopt(call->handle, CURLOPT_##option, value)

static void add_header(struct http_call *call, const char *header)
{
	call->headers = curl.slist_append(call->headers, header);
}

static void add_signature(struct http_call *call, const struct server *server)
{
	text_list headers = { 0 };

	signature_add_headers(server, call->method ?: "GET", call->url, time(NULL), &headers);
	vec_each(header, &headers) {
		add_header(call, *header);
		free(*header);
	}
	vec_free(&headers);
}

static void apply_server(struct http_call *call, const struct server *server)
{
	const char *authority = server->authority_file ?: variable("SSL_CERT_FILE");

	vec_each(header, &server->headers)
		add_header(call, *header);
	if (server->region) {
		add_signature(call, server);
	} else {
		SET(USERNAME, server->user);
		SET(PASSWORD, server->password);
	}
	if (authority)
		SET(CAINFO, authority);
	if (server->authority_file) // In place of the system's authorities, not beside them.
		SET(CAPATH, NULL);
	if (server->is_direct)
		SET(PROXY, "");
	SET(SSLCERT, server->certificate_file);
	SET(SSLKEY, server->key_file);
	SET(TIMEOUT_MS, (long)(server->timeout / MILLISECOND));
}

static void apply_body(struct http_call *call)
{
	char *type = xasprintf("Content-Type: %s", call->content_type);

	add_header(call, type);
	free(type);
	if (call->is_gzip)
		add_header(call, "Content-Encoding: gzip");
	SET(CUSTOMREQUEST, call->method);
	SET(POSTFIELDSIZE_LARGE, (curl_off_t)call->body.size);
	SET(POSTFIELDS, call->body.data);
}

static void end_call(struct http_client *client, struct http_call *call, enum http_outcome outcome)
{
	call->outcome = outcome;
	call->ended_at = clock_now();
	curl.multi_remove_handle(client->multi, call->handle);
	curl.easy_cleanup(call->handle);
	curl.slist_free_all(call->headers);
	call->handle = call->headers = NULL;
}

static void give_up(struct http_client *client, struct http_call *call, const char *reason)
{
	end_call(client, call, HTTP_UNANSWERED);
	snprintf(call->failure, sizeof(call->failure), "%s", reason);
}

void http_start(struct http_client *client, struct http_call *call)
{
	call->outcome = HTTP_PENDING;
	call->status = call->retry_after = 0;
	call->answer.count = 0;
	call->answer_type[0] = call->failure[0] = '\0';
	call->handle = curl.easy_init();
	SET(URL, call->url);
	SET(PATH_AS_IS, 1L);
	SET(PRIVATE, call);
	SET(NOSIGNAL, 1L);
	SET(USERAGENT, "ringside/" RINGSIDE_VERSION);
	SET(ERRORBUFFER, call->failure);
	SET(WRITEFUNCTION, take_answer);
	SET(WRITEDATA, call);
	SET(CONNECTTIMEOUT, CONNECT_SECONDS);
	SET(LOW_SPEED_LIMIT, 1L);
	SET(LOW_SPEED_TIME, STALL_SECONDS);
	apply_server(call, call->server ?: client->server);
	if (call->method)
		apply_body(call);
	SET(HTTPHEADER, call->headers);
	if (curl.multi_add_handle(client->multi, call->handle))
		give_up(client, call, "libcurl cannot start a request");
}

static enum http_outcome outcome_of(CURLcode code)
{
	switch (code) {
	case CURLE_OK:
		return HTTP_ANSWERED;
	case CURLE_URL_MALFORMAT:
	case CURLE_UNSUPPORTED_PROTOCOL:
	case CURLE_BAD_FUNCTION_ARGUMENT:
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
	case CURLE_SSL_CERTPROBLEM:
	case CURLE_WRITE_ERROR:
		return HTTP_IMPOSSIBLE;
	default:
		return HTTP_UNANSWERED;
	}
}

// No code tells this from a broken connection, but the words of OpenSSL and GnuTLS do.
static bool answered_without_tls(const struct http_call *call, CURLcode code)
{
	return code == CURLE_SSL_CONNECT_ERROR &&
	       (strstr(call->failure, "wrong version number") ||
		strstr(call->failure, "packet length too long") ||
		strstr(call->failure, "unexpected TLS packet"));
}

static void complete(struct http_client *client, CURL *handle, CURLcode code)
{
	struct http_call *call = NULL;
	curl_off_t seconds = 0;
	char *type = NULL;

	curl.easy_getinfo(handle, CURLINFO_PRIVATE, &call);
	curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &call->status);
	curl.easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
	curl.easy_getinfo(handle, CURLINFO_CONTENT_TYPE, &type);
	call->retry_after = MAX(0, MIN(seconds, RETRY_AFTER_MAX)) * SECOND;
	snprintf(call->answer_type, sizeof(call->answer_type), "%s", type ?: "");
	// The status of an upload says what became of it, however much text follows.
	end_call(client, call,
		 code == CURLE_WRITE_ERROR && call->method ? HTTP_ANSWERED : outcome_of(code));
	if (code == CURLE_WRITE_ERROR) {
		strcpy(call->failure, "the answer is larger than the limit");
	} else if (answered_without_tls(call, code)) {
		call->outcome = HTTP_IMPOSSIBLE;
		strcpy(call->failure, "the server does not answer in TLS; try http://");
	} else if (!*call->failure) {
		snprintf(call->failure, sizeof(call->failure), "%s", curl.easy_strerror(code));
	}
}

void http_wait(struct http_client *client, struct http_call *call)
{
	for (int count; call->outcome == HTTP_PENDING;) {
		bool is_broken = curl.multi_perform(client->multi, &count);

		for (CURLMsg *event; (event = curl.multi_info_read(client->multi, &count));)
			complete(client, event->easy_handle, event->data.result);
		int64_t left = MIN(client->deadline - clock_now(), SECOND);

		if (call->outcome != HTTP_PENDING)
			break;
		if (is_broken || left <= 0)
			give_up(client, call, is_broken ? "libcurl failed" : "no answer in time");
		else
			curl.multi_poll(client->multi, NULL, 0, (int)(left / MILLISECOND) + 1,
					NULL);
	}
}

void http_call_free(struct http_client *client, struct http_call *call)
{
	if (call->handle)
		end_call(client, call, HTTP_UNANSWERED);
	free(call->url);
	free(call->body.data);
	vec_free(&call->answer);
}

bool http_answer_has(const struct http_call *call, const char *text)
{
	return call->answer.count &&
	       memmem(call->answer.items, call->answer.count, text, strlen(text));
}

int64_t http_back_off(unsigned failures, int64_t retry_after)
{
	int64_t longest = MIN(BACK_OFF_FIRST << MIN(failures - 1, 16), BACK_OFF_MAX);
	int64_t jitter = chance() % (longest / 2 / MICROSECOND) * MICROSECOND;

	return MAX(longest / 2, retry_after) + jitter;
}

void http_pause_until(int64_t time)
{
	struct timespec until = { time / SECOND, time % SECOND };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		continue;
}
