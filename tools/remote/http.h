// HTTP requests through libcurl, several at a time. Certificates are always verified, and no
// redirection is followed, since that would hand our secrets to another host.
#pragma once

#include "common/profile/store.h"
#include "tools/remote/server.h"

#define HTTP_ANSWER_MAX ((size_t)4 << 20)

enum http_outcome {
	HTTP_PENDING,
	HTTP_ANSWERED,
	HTTP_UNANSWERED, // No connection, a broken one, or silence: it may pass.
	HTTP_IMPOSSIBLE, // Such as a certificate that is not trusted: someone has to act.
};

// Must not move while it is pending.
struct http_call {
	char *url;          // The call owns it, and the body.
	const char *method; // NULL is GET, which has no body.
	const char *content_type;
	bool is_gzip;
	struct bytes body;
	size_t answer_max;           // Zero is HTTP_ANSWER_MAX.
	const struct server *server; // NULL is the client's.

	enum http_outcome outcome;
	int64_t ended_at; // On clock_now()'s clock.
	long status;
	int64_t retry_after; // Nanoseconds, or zero.
	VEC(char) answer;
	char answer_type[64];
	char failure[256]; // Unless it was answered.

	void *handle, *headers;
};

struct http_client;

// Needs curl_load(), and borrows `server`. A client's descriptors are not all closed on exec.
struct http_client *http_client_create(const struct server *server);
void http_client_destroy(struct http_client *client); // Accepts NULL. No call may be pending.

// At this time on clock_now()'s clock, waiting ends with HTTP_UNANSWERED. For any thread.
void http_client_set_deadline(struct http_client *client, int64_t deadline);

// A call that is over may be started again. Waiting for one advances all.
void http_start(struct http_client *client, struct http_call *call);
void http_wait(struct http_client *client, struct http_call *call);
void http_call_free(struct http_client *client, struct http_call *call); // Also if it is pending.

static inline bool http_succeeded(const struct http_call *call)
{
	return call->outcome == HTTP_ANSWERED && call->status / 100 == 2;
}

bool http_answer_has(const struct http_call *call, const char *text);

// How long to wait after this many failures in a row: twice as long each time up to a minute, less
// up to half by chance so that a fleet does not return all at once, and never less than was asked.
int64_t http_back_off(unsigned failures, int64_t retry_after);
void http_pause_until(int64_t time);
