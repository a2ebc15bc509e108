// URLs, as libcurl will understand them when it makes the request. They may hold a secret, so no
// error here quotes its input. All results are from malloc.
#pragma once

#include "common/base/error.h"

#include <stdbool.h>

// Percent-encodes all but letters, digits, "-._~" and what is in `kept`.
char *url_encode(const char *text, const char *kept);
// A % that starts no escape, or that of a zero, stands for itself. It needs no libcurl.
char *url_decode(const char *start, const char *end);

struct url {
	char *base; // With no user, no password and no slash at the end: fit to show.
	char *host;
	char *user, *password; // Decoded, or both NULL.
	bool is_secure;
};

// Takes http:// and https://. The caller frees `ret`, also after a failure.
int url_parse(const char *text, struct url *ret, struct error *error);
void url_free(struct url *url);

// The end of a URL that has been parsed, from the slash after its host. It may be empty.
const char *url_path(const char *url);
