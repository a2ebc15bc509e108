#include "tools/remote/url.h"

#include "common/base/memory.h"
#include "tools/remote/curl.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

char *url_encode(const char *text, const char *kept)
{
	char *encoded = xcalloc(strlen(text) + 1, 3), *to = encoded;

	for (; *text; text++) {
		if ((isascii(*text) && isalnum(*text)) || strchr("-._~", *text) ||
		    strchr(kept, *text))
			*to++ = *text;
		else
			to += sprintf(to, "%%%02X", (unsigned char)*text);
	}
	return encoded;
}

char *url_decode(const char *start, const char *end)
{
	char *decoded = xcalloc(end - start + 1, 1), *to = decoded;

	for (const char *at = start; at < end; at++, to++) {
		if (*at == '%' && end - at > 2 && isxdigit((unsigned char)at[1]) &&
		    isxdigit((unsigned char)at[2]))
			*to = (char)strtoul((char[]){ at[1], at[2], 0 }, NULL, 16);
		if (*to)
			at += 2;
		else
			*to = *at;
	}
	return decoded;
}

// NULL if the URL has no such part.
static char *get_part(CURLU *parsed, CURLUPart part)
{
	char *text = NULL;
	char *copy = curl.url_get(parsed, part, &text, 0) ? NULL : xstrdup(text);

	curl.free(text);
	return copy;
}

// People write passwords with a bare @ in them, and libcurl would end the login there.
static bool set_url(CURLU *parsed, const char *text)
{
	const char *rest = strrchr(text, '@') ?: text;
	char *start = xasprintf("%.*s", (int)(rest - text), text),
	     *login = url_encode(start, "%:/");
	char *whole = xasprintf("%s%s", login, rest);
	const char *authority = strstr(text, "://") + strlen("://");
	bool is_set = strchrnul(authority, '/') > MAX(authority, rest) && !strpbrk(text, " ?#") &&
		      !curl.url_set(parsed, CURLUPART_URL, whole, CURLU_PATH_AS_IS);

	free(whole);
	free(login);
	free(start);
	return is_set;
}

// libcurl would refuse to decode a control character. It frees `text`, which may be NULL.
static char *decode_login(char *text)
{
	char *decoded = text ? url_decode(text, strchr(text, '\0')) : xstrdup("");

	free(text);
	return decoded;
}

static void take_parts(CURLU *parsed, struct url *url)
{
	char *user = get_part(parsed, CURLUPART_USER);
	char *password = get_part(parsed, CURLUPART_PASSWORD);

	if (user || password) {
		url->user = decode_login(user);
		url->password = decode_login(password);
	}
	curl.url_set(parsed, CURLUPART_USER, NULL, 0);
	curl.url_set(parsed, CURLUPART_PASSWORD, NULL, 0);
	url->base = xchecked(get_part(parsed, CURLUPART_URL));
	url->host = xchecked(get_part(parsed, CURLUPART_HOST));
	for (char *end = strchr(url->base, '\0'); end[-1] == '/';)
		*--end = '\0';
}

int url_parse(const char *text, struct url *ret, struct error *error)
{
	*ret = (struct url){ .is_secure = !strncasecmp(text, "https://", strlen("https://")) };
	if (!ret->is_secure && strncasecmp(text, "http://", strlen("http://")) != 0)
		return fail(error, EINVAL, "the URL must start with http:// or https://");
	int err = curl_load(error);

	if (err)
		return err;
	CURLU *parsed = xchecked(curl.url());

	if (set_url(parsed, text))
		take_parts(parsed, ret);
	else
		err = fail(error, EINVAL,
			   "the URL must have a host, and besides that only a user, a password, a "
			   "port and a path; percent-encode any space, ?, # or / in a password");
	curl.url_cleanup(parsed);
	return err;
}

void url_free(struct url *url)
{
	free(url->base);
	free(url->host);
	free(url->user);
	free(url->password);
}

const char *url_path(const char *url)
{
	return strchrnul(strstr(url, "://") + strlen("://"), '/');
}
