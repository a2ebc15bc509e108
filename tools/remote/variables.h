// Settings from the environment. They may hold secrets, so no error here quotes its input.
#pragma once

#include "common/base/error.h"
#include "common/base/vec.h"

// One that is empty counts as not set, and gives NULL.
const char *variable(const char *name);

struct text_pair {
	char *key, *value; // From malloc.
};

typedef VEC(struct text_pair) text_pairs;

// OpenTelemetry's lists: "KEY=VALUE,KEY=VALUE", percent-encoded. After a failure `ret` is empty.
int pairs_parse(const char *text, text_pairs *ret, struct error *error);
void pairs_free(text_pairs *pairs);
