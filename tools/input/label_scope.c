#include "tools/input/label_scope.h"

#include "common/profile/origin.h"

#include <errno.h>
#include <string.h>

enum key_use {
	UNUSED,
	ON_SAMPLES,
	ON_PROFILE,
};

static enum key_use find_use(const struct profile *profile, const char *pair)
{
	char *key = xasprintf("%.*s", (int)strcspn(pair, "="), pair);
	enum key_use use = profile_origin(profile, key) ? ON_PROFILE : UNUSED;

	for (size_t i = 0; !use && i < profile->labels.count; i++)
		if (!strcmp(profile_text(profile, profile->labels.items[i].key), key))
			use = ON_SAMPLES;
	free(key);
	return use;
}

struct label_verdict label_scope_judge(struct label_scope *scope, const struct filter *filter,
				       const struct profile *profile)
{
	struct label_verdict verdict = { .is_outside = filter_rules_out(filter, profile) };

	for (size_t i = 0; i < filter->labels.count; i++) {
		enum key_use use = find_use(profile, filter->labels.items[i]);
		uint64_t earlier = table_get(&scope->uses, i + 1);

		verdict.is_outside |= use == UNUSED && earlier == ON_PROFILE;
		verdict.earlier_are_outside |= use == ON_PROFILE && earlier == UNUSED;
		if (use > earlier)
			table_put(&scope->uses, i + 1, use);
	}
	return verdict;
}

bool profile_has_keys(const struct profile *profile, const struct filter *filter)
{
	vec_each(pair, &filter->labels)
		if (find_use(profile, *pair) == UNUSED)
			return false;
	return true;
}

int fail_for_labels(const struct filter *filter, bool has_range, struct error *error)
{
	const char *first = filter->labels.items[0];

	fail(error, ENOENT, "no profile%s has %s", has_range ? " in that range of time" : "",
	     first);
	for (size_t i = 1; i < filter->labels.count; i++)
		fail(error, ENOENT, "%s, %s", error->text, filter->labels.items[i]);
	if (filter->labels.count > 1)
		return fail(error, ENOENT, "%s; 'ringside top --by KEY' lists a key's values",
			    error->text);
	return fail(error, ENOENT, "%s; top --by '%.*s' lists the values", error->text,
		    (int)strcspn(first, "="), first);
}
