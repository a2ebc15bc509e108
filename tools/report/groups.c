#include "tools/report/groups.h"

#include "tools/report/columns.h"
#include "tools/report/frames.h"

#include <string.h>

#define LONGEST_JOINED_VALUE 4096

static int compare_identities(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return strcmp(a->value ?: "", b->value ?: "") ?: memcmp(&a->id, &b->id, sizeof(a->id));
}

static int compare_totals(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return larger_first(a->total, b->total) ?: compare_identities(a, b);
}

// Joins the groups that are the same, and puts the largest first.
static void settle(struct groups *groups)
{
	struct group *list = groups->list.items;
	size_t count = groups->list.count, kept = 0;

	if (!count)
		return;
	qsort(list, count, sizeof(*list), compare_identities);
	for (size_t i = 0; i < count;) {
		struct group group = list[i++];

		while (i < count && !compare_identities(&group, &list[i]))
			group.total += list[i++].total;
		if (group.total)
			list[kept++] = group;
	}
	groups->list.count = kept;
	qsort(list, kept, sizeof(*list), compare_totals);
}

static const char *value_of(struct groups *groups, const struct profile *profile,
			    const struct profile_label_set *set, const char *key)
{
	char *joined = NULL;

	for (uint32_t i = 0; i < set->count; i++) {
		const struct profile_label *label = &profile->labels.items[set->first + i];
		struct name_buffer buffer;

		if (strcmp(profile_text(profile, label->key), key) != 0)
			continue;
		char *longer = xasprintf("%s%s%s", joined ?: "", joined ? ", " : "",
					 profile_label_value(profile, label, &buffer));

		free(joined);
		joined = longer;
		if (strlen(joined) > LONGEST_JOINED_VALUE)
			break;
	}
	uint32_t string = profile_string(groups->values, joined);

	free(joined);
	return string ? profile_text(groups->values, string) : NULL;
}

void groups_by_label(struct groups *groups, const struct profile *profile, uint32_t type,
		     const char *key)
{
	int64_t *totals = xcalloc(profile->label_sets.count, sizeof(*totals));

	*groups = (struct groups){ .values = profile_create() };
	for (size_t i = 0; i < profile->samples.count; i++)
		totals[profile->samples.items[i].labels] += profile->types[type].values.items[i];
	for (size_t set = 0; set < profile->label_sets.count; set++) {
		if (!totals[set])
			continue;
		const char *value = value_of(groups, profile, &profile->label_sets.items[set], key);

		vec_push(&groups->list, (struct group){ .value = value, .total = totals[set] });
	}
	free(totals);
	settle(groups);
}

void groups_by_stack(struct groups *groups, const struct profile *profile, uint32_t type)
{
	int64_t *totals = stack_values(profile, type);
	struct stack_id *ids = stack_ids(profile);

	*groups = (struct groups){ 0 };
	for (uint32_t stack = 0; stack < profile->stacks.count; stack++)
		if (totals[stack])
			vec_push(&groups->list,
				 (struct group){ NULL, stack, ids[stack], totals[stack] });
	free(ids);
	free(totals);
	settle(groups);
}

void groups_free(struct groups *groups)
{
	vec_free(&groups->list);
	profile_destroy(groups->values);
}
