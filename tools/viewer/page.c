#include "tools/viewer/page.h"

#include "tools/viewer/description.h"
#include "tools/viewer/tables.h"

static void start_page(struct payload *payload, const struct profile *profile,
		       const struct page_options *options)
{
	payload_start(payload);
	describe_page(payload, profile, options);
	describe_overview(payload->description, profile, options->seen);
	add_tables(payload, profile, NULL, options->sources);
	for (uint32_t type = 0; type < profile->type_count; type++) {
		struct column column = { 0 };

		vec_each(value, &profile->types[type].values)
			column_add(&column, *value);
		payload_take_for_type(payload, "value", type, &column);
	}
}

void page_write_profile(FILE *out, const struct profile *profile,
			const struct page_options *options)
{
	struct payload payload;

	start_page(&payload, profile, options);
	if (!options->has_lost_timeline && profile->timeline.event_count <= PAGE_MOST_EVENTS)
		add_timeline(&payload, profile);
	else
		describe_warning(
			&payload,
			"The timeline is too long for one page and was left out; the totals "
			"are whole. 'ringside view' shows a part with --from and --to.");
	payload_finish(&payload, out);
}

void page_write_suite(FILE *out, const struct profile *profile, const struct page_test *tests,
		      size_t count, const struct page_options *options)
{
	struct payload payload;

	start_page(&payload, profile, options);
	json_object *list = json_set_array(payload.description, "tests");

	for (const struct page_test *test = tests; test < tests + count; test++) {
		json_object *entry = json_append_object(list);

		json_set_text(entry, "name", test->name);
		json_set_text(entry, "kind", test->kind ?: "test");
		json_set_text(entry, "status", test->status);
		json_set_text(entry, "detail", test->detail);
		json_set_text(entry, "profile", test->profile_path);
		json_set_text(entry, "output", test->output_path);
		json_set_number(entry, "wall", test->wall_ns);
		json_set_number(entry, "cpu", test->cpu_ns);
		json_set_number(entry, "asleep", test->asleep_ns);
		json_set_number(entry, "allocated", test->allocated_bytes);
		json_set_number(entry, "memory", test->peak_rss_bytes);
	}
	payload_finish(&payload, out);
}
