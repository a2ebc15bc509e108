#include "tools/bucket/bucket.h"

#include "tools/bucket/answer.h"
#include "tools/remote/curl.h"
#include "tools/remote/signature.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define SCHEME "s3://"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"
#define NAME_CHARACTERS HOST_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ._"

enum keys_fault {
	KEYS_FINE,
	KEYS_WRONG,
	KEYS_EXPIRED
};

static const struct known_error {
	const char *code;
	enum keys_fault fault;
	const char *cure; // Where the keys are at fault, it is for those from the variables.
} known_errors[] = {
	{ "AccessDenied", KEYS_FINE,
	  "pushing needs s3:PutObject, and reading s3:ListBucket and s3:GetObject" },
	{ "AuthorizationHeaderMalformed", KEYS_FINE, "set AWS_REGION to the bucket's region" },
	{ "ExpiredToken", KEYS_EXPIRED, "renew AWS_SESSION_TOKEN" },
	{ "InvalidAccessKeyId", KEYS_WRONG, "check AWS_ACCESS_KEY_ID" },
	{ "InvalidToken", KEYS_WRONG, "check AWS_SESSION_TOKEN" },
	{ "NoSuchBucket", KEYS_FINE, "check the name, or make the bucket first" },
	{ "PermanentRedirect", KEYS_FINE, "set AWS_REGION to the bucket's region" },
	{ "RequestTimeTooSkewed", KEYS_FINE, "set this machine's clock" },
	{ "SignatureDoesNotMatch", KEYS_WRONG, "check AWS_SECRET_ACCESS_KEY" },
	{ "TokenRefreshRequired", KEYS_EXPIRED, "renew AWS_SESSION_TOKEN" },
};

bool is_bucket_url(const char *text)
{
	return !strncasecmp(text, SCHEME, strlen(SCHEME));
}

static int find_region(const struct bucket *bucket, struct server *server, struct error *error)
{
	const char *given = variable("AWS_REGION") ?: variable("AWS_DEFAULT_REGION");
	const char *region = given ?: aws_setting(&bucket->profile, "region") ?: "us-east-1";

	if (region[strspn(region, HOST_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")])
		return fail(error, EINVAL, "%s must be a name such as eu-west-1, without quotes",
			    given ? "AWS_REGION" : "the AWS profile's region");
	server->region = region;
	return 0;
}

static int find_authority(const struct bucket *bucket, struct server *server, struct error *error)
{
	const char *path = aws_setting(&bucket->profile, "ca_bundle");

	if (path && !variable("AWS_CA_BUNDLE") && access(path, R_OK))
		return fail(error, errno, "the AWS profile's ca_bundle must name a PEM file: %s",
			    strerror(errno));
	server->authority_file = path;
	return server_find_file("AWS_CA_BUNDLE", &server->authority_file, error);
}

static int find_login(struct bucket *bucket, struct server *server, struct error *error)
{
	struct provider provider;
	int err = provider_choose(&bucket->profile, server->region, &provider, error);

	if (err) {
		provider_free(&provider);
		return err;
	}
	provider.authority_file = server->authority_file;
	return login_create(provider, server, &bucket->login, error);
}

static int find_url(struct bucket *bucket, const char *region, struct error *error)
{
	const char *name = bucket->name + strlen(SCHEME), *domain = aws_domain(region);
	struct url endpoint;
	int err = aws_find_endpoint(&bucket->profile, "s3", &endpoint, error);

	if (endpoint.base)
		bucket->url = xasprintf("%s/%s", endpoint.base, name);
	else if (name[strspn(name, HOST_CHARACTERS)]) // Amazon's certificate covers no more dots.
		bucket->url = xasprintf("https://s3.%s.%s/%s", region, domain, name);
	else
		bucket->url = xasprintf("https://%s.s3.%s.%s", name, region, domain);
	url_free(&endpoint);
	return err;
}

int bucket_open(const char *text, struct bucket *ret, struct server *server, struct error *error)
{
	const char *name = text + strlen(SCHEME), *prefix = name + strspn(name, NAME_CHARACTERS);

	*ret = (struct bucket){ 0 };
	if (prefix == name || (*prefix && *prefix != '/'))
		return fail(error, EINVAL,
			    "write s3://BUCKET/PREFIX; a server goes in AWS_ENDPOINT_URL, and keys "
			    "in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
	ret->name = xasprintf(SCHEME "%.*s", (int)(prefix - name), name);
	prefix += strspn(prefix, "/");
	int length = (int)strlen(prefix);

	while (length && prefix[length - 1] == '/')
		length--;
	ret->prefix = xasprintf("%.*s%s", length, prefix, length ? "/" : "");
	int err = aws_profile_load(&ret->profile, error) ?: find_region(ret, server, error);

	err = err ?: find_authority(ret, server, error) ?: find_login(ret, server, error);
	err = err ?: find_url(ret, server->region, error);
	return err ?: curl_load(error) ?: signature_load(error) ?: bucket_answer_load(error);
}

void bucket_free(struct bucket *bucket)
{
	login_destroy(bucket->login);
	aws_profile_free(&bucket->profile);
	free(bucket->name);
	free(bucket->url);
	free(bucket->prefix);
}

char *bucket_object_url(const struct bucket *bucket, const char *key)
{
	char *path = url_encode(key, "/"), *url = xasprintf("%s/%s", bucket->url, path);

	free(path);
	return url;
}

static struct known_error find_known_error(const char *code)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_errors); i++)
		if (!strcmp(code, known_errors[i].code))
			return known_errors[i];
	return (struct known_error){ 0 };
}

bool bucket_explain(const struct bucket *bucket, const struct server *server,
		    const struct http_call *call, struct error *reason)
{
	struct bucket_answer answer;

	if (call->outcome != HTTP_ANSWERED) {
		fail(reason, 0, "%s", call->failure);
		return call->outcome == HTTP_UNANSWERED;
	}
	bucket_answer_parse(call->answer.items, call->answer.count, &answer);
	const char *code = answer.code ?: "";
	char *said = xasprintf("%s: %s", code, answer.message ?: "");
	bool may_pass = (call->status >= 500 && call->status != 501) || call->status == 408 ||
			call->status == 429 || !strcmp(code, "RequestTimeout");
	struct known_error known = find_known_error(code);
	bool names_source = (known.fault || call->status == 403) && bucket->login &&
			    !login_is_from_variables(bucket->login);
	const char *cure = known.fault && names_source ? NULL : known.cure;

	if (known.fault && bucket->login)
		may_pass |= login_note_rejection(bucket->login) && known.fault == KEYS_EXPIRED;
	if (call->status == 404 && !*code) // S3 would say what is missing.
		cure = "check AWS_ENDPOINT_URL";
	struct quotation quotation =
		*code ? server_quote(server, said, strlen(said))
		      : server_quote(server, call->answer.items, call->answer.count);
	int length = (int)strlen(quotation.text);

	length -= length && quotation.text[length - 1] == '.'; // Our sentence goes on.
	fail(reason, 0, "HTTP %ld%s%.*s%s%s", call->status, length ? " " : "", length,
	     quotation.text, cure ? "; " : "", cure ?: "");
	if (names_source)
		fail(reason, 0, "%s; the keys are those of %s", reason->text,
		     login_source(bucket->login));
	free(said);
	bucket_answer_free(&answer);
	return may_pass;
}
