// The viewer: one self-contained HTML page for a profile or a test suite.
// Callers check `out` for errors, as with an exporter.
#pragma once

#include "common/profile/profile.h"

#include <stdio.h>

struct files_seen;   // See tools/report/overview.h.
struct page_sources; // See sources.h.

// All zeros is a good default.
#define PAGE_MOST_EVENTS 10000000 // A browser needs 20 bytes for each.

struct page_options {
	const char *title;        // By default, the command that was recorded.
	const char *type;         // The sample type shown first.
	const char *const *notes; // Sentences shown above the graph, ending with NULL.
	bool hide_anonymous_threads;
	bool has_lost_timeline;        // It had more than PAGE_MOST_EVENTS.
	const struct files_seen *seen; // Without it, the profile counts as one file.
	struct page_sources *sources;  // Without it, the page holds no source text.
};

// The page has a timeline if the profile was read with its own.
void page_write_profile(FILE *out, const struct profile *profile,
			const struct page_options *options);

struct page_test {
	const char *name;   // The value of its samples' `test` label.
	const char *kind;   // See result_kind_name(). NULL for a plain test.
	const char *status; // One word. All but "passed" and "skipped" count as failures.
	const char *detail; // Such as "exit status 3". May be NULL, like the paths.
	const char *profile_path, *output_path; // Relative to the page.
	int64_t wall_ns, cpu_ns, asleep_ns, allocated_bytes, peak_rss_bytes; // Zero when unknown.
};

// A table of tests that leads to each one's graph. `profile` is all their profiles merged, with
// labels, so that tests share their stacks and names. Needs no timeline.
void page_write_suite(FILE *out, const struct profile *profile, const struct page_test *tests,
		      size_t count, const struct page_options *options);
