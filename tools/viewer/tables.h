// The columns of a page. web/model.js names them again, from the reader's side.
#pragma once

#include "tools/viewer/page.h"
#include "tools/viewer/payload.h"

// Functions, their source lines, the tree of frames, labels, and each sample's place in them.
// `sample_sides` is for frames_by_function_compared(), and NULL unless the page is a comparison.
void add_tables(struct payload *payload, const struct profile *profile, const uint8_t *sample_sides,
		struct page_sources *sources);

// Events, markers and counters.
void add_timeline(struct payload *payload, const struct profile *profile);
