// What every request to one server has in common, and the secrets among it.
#pragma once

#include "tools/remote/url.h"
#include "tools/remote/variables.h"

#include <stdint.h>

typedef VEC(char *) text_list;

// All zeros is a server that needs nothing. It owns all but its `const` strings.
struct server {
	text_list headers; // "Name: value".
	text_list secrets;
	char *user, *password;
	const char *region; // If it is set, those two sign for S3. Otherwise they go as Basic.
	char *session_token;
	const char *authority_file, *certificate_file, *key_file;
	int64_t timeout; // For a whole request. With zero, only a stall ends one.
	bool is_direct;  // No proxy, whatever the environment says.
};

void server_free(struct server *server);

// The value counts as a secret. Fails if either is unfit for a header, without quoting them.
int server_add_header(struct server *server, const char *name, const char *value,
		      struct error *error);
void server_set_login(struct server *server, const char *user, const char *password);
void server_add_secret(struct server *server, const char *text);

// Replaces the keys that sign for S3. `token` may be NULL. Of the secrets only the latest are kept.
void server_set_keys(struct server *server, const char *id, const char *secret, const char *token);

// Sets `*ret` to the file that the variable names, if it does. Fails if that cannot be read.
int server_find_file(const char *name, const char **ret, struct error *error);

struct quotation {
	char text[400];
};

// The start of what a server said, on one line, with "***" for any secret that it echoed.
struct quotation server_quote(const struct server *server, const char *text, size_t size);
