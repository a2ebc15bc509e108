// How far a profile can be trusted.
#pragma once

#include "common/profile/profile.h"

typedef VEC(char *) sentences;

// One for each thing that went wrong, with its cure. Free them with sentences_free().
sentences health_warnings(const struct profile *profile);
void sentences_free(sentences *list);
