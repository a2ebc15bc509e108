#include "tools/push/protocol.h"

#include <string.h>

int target_use_url(struct target *target, const char *text, const char *path, struct error *error)
{
	struct url url;
	int err = url_parse(text, &url, error);

	if (!err) {
		size_t length = strlen(url.base);
		bool has_path = length > strlen("http://") + strlen(path) &&
				!strcmp(url.base + length - strlen(path), path);

		target->name = xstrdup(url.base);
		target->address = xasprintf("%s%s", url.base, has_path ? "" : path);
		if (url.user)
			server_set_login(&target->server, url.user, url.password);
	}
	url_free(&url);
	return err;
}

static void pack_range(struct request_set *requests, struct merge_options options, part_adder *add)
{
	struct profile *part = profile_copy(requests->profile, &options);
	size_t count = options.sample_count;

	bool is_added = !part->samples.count || add(requests, part, part->samples.count == 1);

	profile_destroy(part);
	if (is_added)
		return;
	options.sample_count = count / 2;
	pack_range(requests, options, add);
	options.first_sample += count / 2;
	options.sample_count = count - count / 2;
	pack_range(requests, options, add);
}

void pack_in_parts(struct request_set *requests, struct merge_options options, part_adder *add)
{
	options.sample_count = requests->profile->samples.count;
	pack_range(requests, options, add);
}

enum push_verdict verdict_of_status(long status)
{
	if (status == 408 || status == 429 || (status >= 502 && status <= 504))
		return PUSH_DELAYED;
	// Any other is about who asks or where, and the same file will do once that is fixed.
	return status == 400 || status == 413 || status == 422 || status == 500 ? PUSH_REFUSED
										: PUSH_BLOCKED;
}

void push_result_quote(struct push_result *result, const struct target *target, long status,
		       const char *text, size_t size)
{
	struct quotation said = server_quote(&target->server, text, size);

	fail(&result->reason, 0, "HTTP %ld%s%s", status, *said.text ? " " : "", said.text);
}
