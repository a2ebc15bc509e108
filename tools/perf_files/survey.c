#include "tools/perf_files/survey.h"

#include "tools/perf_files/fields.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#define MISC_FILTERED (1 << 15) // Samples that a BPF filter dropped on purpose.

static void see_sample(struct perf_survey *survey, const struct perf_record *record)
{
	struct recorded_sample sample;
	struct recorded_count count;

	if (!recorded_sample_from(&survey->header, record, &sample)) {
		survey->damaged++;
		return;
	}
	sample.event->has_samples = true;
	while (sample_next_count(&survey->header, &sample, &count))
		if (count.event)
			count.event->has_samples = true;
	perf_totals_expect(&survey->totals, sample.time);
}

static int see_record(void *context, const struct perf_record *record)
{
	struct perf_survey *survey = context;
	struct reading *reading = survey->totals.reading;
	struct cursor rest = record->body;
	struct recorded_mapping mapped;

	if (record->type == PERF_RECORD_SAMPLE) {
		see_sample(survey, record);
		return 0;
	}
	if (recorded_mapping_from(record, &mapped))
		perf_header_see_file(&survey->header, mapped.mapping.path, mapped.mapping.inode,
				     mapped.generation);
	else if (record->type == RECORD_DEFERRED_CHAIN)
		deferred_chains_add(&survey->deferred, record);
	else if (record->type == PERF_RECORD_LOST && cursor_skip(&rest, 8))
		survey->lost_records += cursor_unsigned(&rest, 8);
	else if (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & MISC_FILTERED))
		survey->lost_samples += cursor_unsigned(&rest, 8);
	survey->has_hardware_trace |= record->type == RECORD_HARDWARE_TRACE;
	return perf_header_take(&survey->header, record, reading->error)
		       ?: reading_check_size(reading, perf_survey_memory(survey));
}

static void add_type(struct perf_survey *survey, struct recorded_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct profile *profile = survey->totals.reading->profile;
	bool has_period =
		attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ) || !attr->freq;
	struct event_type by_code = event_type_of((struct event_code){ attr->type, attr->config });
	const char *name = event->name && *event->name ? event->name : NULL;
	struct event_type wanted = name ? event_type_named(name) : by_code;

	// A clock that was given a name still counts nanoseconds.
	wanted.unit = by_code.unit;
	event->type = perf_totals_type(&survey->totals, name ?: by_code.name,
				       has_period ? wanted : SAMPLES_TYPE);
	if (event->type || !has_period || !attr->sample_period || attr->sample_period > INT64_MAX)
		return;
	const char *unit = profile_type_unit(profile, 0);
	int64_t number = (int64_t)attr->sample_period;

	if (!attr->freq || !strcmp(unit, "nanoseconds"))
		profile_set_period(profile, profile_type_name(profile, 0), unit,
				   attr->freq ? SECOND / number : number);
}

// Reports open on the first type, so the events that happened come first.
static void add_types(struct perf_survey *survey)
{
	const struct profile *profile = survey->totals.reading->profile;

	vec_each(event, &survey->header.events)
		if (event->has_samples)
			add_type(survey, event);
	vec_each(event, &survey->header.events)
		if (!event->has_samples && profile->type_count < PROFILE_MAX_TYPES &&
		    (event->attr.type != PERF_TYPE_SOFTWARE ||
		     event->attr.config != PERF_COUNT_SW_DUMMY))
			add_type(survey, event);
}

static void add_facts(struct profile *profile, const struct perf_header *header)
{
	const char *version = header->version ?: "";
	char *recorder = xasprintf("perf%s%s", *version ? " " : "", version);
	const char *const facts[][2] = { { "command", header->command },
					 { "host", header->host },
					 { "kernel", header->release },
					 { "architecture", header->machine },
					 { "recorder", recorder } };

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		if (facts[i][1] && *facts[i][1])
			profile_set_fact(profile, facts[i][0], facts[i][1]);
	free(recorder);
}

static void report_losses(struct perf_survey *survey, const char *problem)
{
	struct reading *reading = survey->totals.reading;
	// A newer perf counts at its end what the kernel has reported as it went.
	uint64_t lost = MAX(survey->lost_records, survey->lost_samples);

	reading->unfinished = problem || survey->header.is_cut;
	if (reading->unfinished)
		reading_warn(reading, "%s; the %" PRIu64 " samples before that are read",
			     problem ?: "it is cut short, or perf is still writing it",
			     survey->totals.count);
	if (survey->damaged)
		reading_warn(reading, "%" PRIu64 " of its samples make no sense and are left out",
			     survey->damaged);
	if (survey->has_hardware_trace)
		reading_warn(reading, "its hardware trace is left out; 'perf inject --itrace' "
				      "makes samples of it");
	reading->profile->stats.lost_kernel_ring = lost;
}

int perf_survey_run(struct perf_survey *survey, struct bytes file, int64_t written_at)
{
	struct perf_header *header = &survey->header;
	struct perf_totals *totals = &survey->totals;
	struct error *error = totals->reading->error;
	const char *problem = NULL;
	int err = perf_header_read(header, file, error)
			  ?: perf_records_walk(header->data, see_record, survey, &problem, error);

	if (err)
		return err;
	if (header->is_folder)
		return fail(error, ENOTSUP,
			    "it is one part of what 'perf record --threads' wrote; read what "
			    "'perf script' prints of the whole folder");
	if (!totals->count && (problem || header->is_cut || survey->damaged))
		return fail(error, EINVAL, "it is damaged or cut short before its first sample");
	if (!totals->count && survey->has_hardware_trace)
		return fail(
			error, ENOTSUP,
			"it holds only a hardware trace; 'perf inject --itrace' makes samples of it");
	err = header->unix_time ? perf_totals_date(totals, header->clock_time, header->unix_time)
				: perf_totals_date(totals, totals->last, written_at);
	if (err)
		return err;
	add_types(survey);
	add_facts(totals->reading->profile, header);
	report_losses(survey, problem);
	return 0;
}

size_t perf_survey_memory(const struct perf_survey *survey)
{
	return perf_header_memory(&survey->header) + deferred_chains_memory(&survey->deferred);
}

void perf_survey_free(struct perf_survey *survey)
{
	perf_header_free(&survey->header);
	deferred_chains_free(&survey->deferred);
}
