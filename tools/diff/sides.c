#include "tools/diff/sides.h"

#include "common/base/clock.h"
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define EVEN_ENOUGH 0.999

int parse_side_choice(const char *text, void *field, struct error *error)
{
	struct side_choice *choice = field;
	const char *dots = strstr(text, "..");
	int64_t now = clock_read(CLOCK_REALTIME);

	choice->text = text;
	if (strchr(text, '=')) {
		vec_push(&choice->labels, text);
		return cli_check_pair(text, error);
	}
	if (!dots)
		return fail(error, EINVAL,
			    "expected KEY=VALUE or FROM..TO, such as version=1.2 or -2h..-1h");
	char *from = xasprintf("%.*s", (int)(dots - text), text);
	int err = *from ? moment_parse(from, now, &choice->from, error) : 0;

	free(from);
	return err || !dots[2] ? err : moment_parse(dots + 2, now, &choice->to, error);
}

struct selection side_selection(const struct selection *shared, const struct side_choice *choice)
{
	struct selection selection = *shared;

	selection.from = choice->from.kind ? choice->from : shared->from;
	selection.to = choice->to.kind ? choice->to : shared->to;
	memset(&selection.filter.labels, 0, sizeof(selection.filter.labels));
	vec_each(pair, &shared->filter.labels)
		vec_push(&selection.filter.labels, *pair);
	vec_each(pair, &choice->labels)
		vec_push(&selection.filter.labels, *pair);
	return selection;
}

void coverage_add(struct coverage *coverage, const struct profile *profile,
		  const struct filter *filter)
{
	size_t origin_labels = filter_count_origins(filter, profile);

	if (origin_labels > coverage->origin_labels)
		*coverage = (struct coverage){ 0, origin_labels };
	if (origin_labels == coverage->origin_labels)
		coverage->nanoseconds += (double)(profile->end - profile->start);
}

static void scale_input(struct input *input, double factor)
{
	struct profile *profile = input->profile;

	for (uint32_t i = 0; i < profile->samples.count; i++)
		profile_add_value(profile, i, input->type,
				  llround((double)profile->types[input->type].values.items[i] *
					  (factor - 1)));
}

static struct formatted format_coverage(const struct coverage *coverage)
{
	return format_duration((int64_t)fmin(coverage->nanoseconds, (double)(INT64_MAX / 2)));
}

void sides_even_out(struct comparison *comparison, struct input *inputs,
		    const struct coverage *coverages)
{
	enum side longer = coverages[AFTER].nanoseconds > coverages[BEFORE].nanoseconds;
	double shorter = coverages[!longer].nanoseconds;

	if (!shorter || shorter > EVEN_ENOUGH * coverages[longer].nanoseconds ||
	    profile_level_types(inputs[longer].profile) >> inputs[longer].type & 1)
		return;
	double factor = shorter / coverages[longer].nanoseconds;

	comparison_scale(comparison, longer, factor);
	scale_input(&inputs[longer], factor);
	print_warning("before has %s of recording and after %s, so the costs %s are scaled by %.3g",
		      format_coverage(&coverages[BEFORE]).text,
		      format_coverage(&coverages[AFTER]).text,
		      longer == BEFORE ? "before" : "after", factor);
}
