#include "tools/bucket/provider.h"

#include "common/base/clock.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#define ECS_HOST "169.254.170.2"
#define RELATIVE_URI "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"
#define FULL_URI "AWS_CONTAINER_CREDENTIALS_FULL_URI"
#define INSTANCE_ENDPOINT "AWS_EC2_METADATA_SERVICE_ENDPOINT"
#define STS_TIMEOUT (20 * SECOND)
#define CONTAINER_TIMEOUT (5 * SECOND)
#define INSTANCE_SECONDS_MAX 3600

static int choose_web_identity(const struct aws_profile *profile, const char *region,
			       struct provider *provider, struct error *error)
{
	struct url endpoint;

	if (!provider->role)
		return fail(error, EINVAL,
			    "a web identity token needs a role; set AWS_ROLE_ARN, or role_arn in "
			    "the profile");
	int err = aws_find_endpoint(profile, "sts", &endpoint, error);

	provider->kind = PROVIDER_WEB_IDENTITY;
	provider->timeout = STS_TIMEOUT;
	provider->session_name =
		variable("AWS_ROLE_SESSION_NAME") ?: aws_setting(profile, "role_session_name");
	provider->url = endpoint.base ? xasprintf("%s/", endpoint.base)
				      : xasprintf("https://sts.%s.%s/", region, aws_domain(region));
	url_free(&endpoint);
	return err;
}

// Without TLS, the token and the keys must not leave the machine.
static bool is_local(const char *host)
{
	static const char *const hosts[] = { "localhost", "[::1]", ECS_HOST, "169.254.170.23",
					     "[fd00:ec2::23]" };
	struct in_addr address;
	bool is_known = inet_pton(AF_INET, host, &address) == 1 &&
			ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;

	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		is_known |= !strcasecmp(host, hosts[i]);
	return is_known;
}

// The path and the query stay exactly as they are.
static int use_full_uri(const char *text, struct provider *provider, struct error *error)
{
	const char *host = strstr(text, "://") ? strstr(text, "://") + strlen("://") : text;
	const char *rest = host + strcspn(host, "/?");
	char *start = xasprintf("%.*s", (int)(rest - text), text);
	struct url origin;
	int err = url_parse(start, &origin, error);

	if (err)
		fail(error, -err, FULL_URI ": %s", error->text);
	else if (!origin.is_secure && !is_local(origin.host))
		err = fail(error, EINVAL,
			   FULL_URI " must use https://, or name a loopback address or the agent "
				    "of ECS or EKS");
	else
		provider->url = xasprintf("%s%s", origin.base, rest);
	url_free(&origin);
	free(start);
	return err;
}

static int choose_container(struct provider *provider, struct error *error)
{
	const char *path = variable(RELATIVE_URI);

	provider->kind = PROVIDER_CONTAINER;
	provider->timeout = CONTAINER_TIMEOUT;
	provider->token = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
	provider->token_file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
	if (!path)
		return use_full_uri(variable(FULL_URI), provider, error);
	if (*path != '/') // It would become part of the host's name.
		return fail(error, EINVAL, RELATIVE_URI " must start with a slash");
	provider->url = xasprintf("http://" ECS_HOST "%s", path);
	return 0;
}

static int choose_instance(const struct aws_profile *profile, struct provider *provider,
			   struct error *error)
{
	const char *text = variable(INSTANCE_ENDPOINT)
				   ?: aws_setting(profile, "ec2_metadata_service_endpoint");
	const char *mode = variable(INSTANCE_ENDPOINT "_MODE")
				   ?: aws_setting(profile, "ec2_metadata_service_endpoint_mode")
				   ?: "IPv4";
	const char *limit = variable("AWS_METADATA_SERVICE_TIMEOUT")
				    ?: aws_setting(profile, "metadata_service_timeout")
				    ?: "1";
	bool is_ipv6 = !strcasecmp(mode, "IPv6");
	char *end;
	long seconds = strtol(limit, &end, 10);
	struct url endpoint;

	if (!is_ipv6 && strcasecmp(mode, "IPv4") != 0)
		return fail(error, EINVAL, INSTANCE_ENDPOINT "_MODE must be IPv4 or IPv6");
	if (*end || seconds < 1 || seconds > INSTANCE_SECONDS_MAX)
		return fail(error, EINVAL,
			    "AWS_METADATA_SERVICE_TIMEOUT must be from 1 to %d whole seconds",
			    INSTANCE_SECONDS_MAX);
	int err = url_parse(text
				    ?: is_ipv6 ? "http://[fd00:ec2::254]"
					       : "http://169.254.169.254",
			    &endpoint, error);

	provider->kind = PROVIDER_INSTANCE;
	provider->timeout = seconds * SECOND;
	if (err)
		fail(error, -err, INSTANCE_ENDPOINT ": %s", error->text);
	else
		provider->url = xstrdup(endpoint.base);
	url_free(&endpoint);
	return err;
}

// Going on to the next provider would sign as somebody else than the profile asks for.
static int refuse_profile(const struct aws_profile *profile, const char *key, struct error *error)
{
	return fail(error, ENOTSUP,
		    "the AWS profile '%s' gets its keys by %s, which ringside cannot do; run "
		    "'eval \"$(aws configure export-credentials --format env)\"' first, or choose "
		    "another profile with AWS_PROFILE",
		    profile->name, key);
}

int provider_choose(const struct aws_profile *profile, const char *region, struct provider *ret,
		    struct error *error)
{
	static const char *const unsupported[] = { "sso_session", "sso_start_url", "login_session",
						   "credential_process" };

	*ret = (struct provider){ .kind = PROVIDER_VARIABLES };
	if (variable("AWS_ACCESS_KEY_ID"))
		return 0;
	if (profile->is_named && !profile->exists)
		return fail(
			error, ENOENT,
			"there is no AWS profile '%s'; check AWS_PROFILE, and that this user can "
			"read [profile %s] in ~/.aws/config or [%s] in ~/.aws/credentials",
			profile->name, profile->name, profile->name);
	ret->role = variable("AWS_ROLE_ARN") ?: aws_setting(profile, "role_arn");
	ret->token_file = variable("AWS_WEB_IDENTITY_TOKEN_FILE")
				  ?: aws_setting(profile, "web_identity_token_file");
	if (ret->token_file)
		return choose_web_identity(profile, region, ret, error);
	if (aws_setting(profile, "role_arn"))
		return refuse_profile(profile, "role_arn without web_identity_token_file", error);
	ret->kind = PROVIDER_FILES;
	if (aws_setting(profile, "aws_access_key_id"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(unsupported); i++)
		if (aws_setting(profile, unsupported[i]))
			return refuse_profile(profile, unsupported[i], error);
	if (variable(RELATIVE_URI) || variable(FULL_URI))
		return choose_container(ret, error);
	if (!strcasecmp(variable("AWS_EC2_METADATA_DISABLED") ?: "", "true"))
		return fail(error, EACCES,
			    NEEDS_KEYS "; AWS_EC2_METADATA_DISABLED rules out the instance's");
	return choose_instance(profile, ret, error);
}

void provider_free(struct provider *provider)
{
	free(provider->url);
}
