// Finds what someone meant to type.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Set `typed`, and offer each candidate. `best` stays NULL unless one is close enough to be a slip.
struct suggestion {
	const char *typed;
	bool knows_synonyms; // For the name of a command or an option: `report` means `top`.
	const char *best;
	size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);
