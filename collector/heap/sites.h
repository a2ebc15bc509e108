// Where objects are allocated: a stack, a thread, its labels and a type. A site outlives batches,
// since its objects do, and it gathers its changes so that a pass adds a few tallies at most.
#pragma once

#include "collector/state.h"

struct amount {
	int64_t bytes, objects;
};

struct site {
	uint64_t hash;
	struct identity identity;
	struct labels *labels;
	char *type; // NULL when unknown.
	enum type_origin type_origin;
	size_t users; // Objects that refer to it.

	struct amount allocated; // Since its last tallies.
	struct amount live, stated_live;
	double lifetime; // Milliseconds times objects, not yet in a tally.
	int64_t changed_at;
	bool is_changed;

	uint32_t batch_serial; // The next three are in that batch.
	uint32_t stack, batch_identity, batch_type;

	// What the first words of its objects have shown.
	struct site *usual;
	unsigned plain_objects;

	size_t depth;
	struct frame frames[];
};

// Those of one process. All zeros is none.
struct sites {
	struct table by_hash;
	VEC(struct site *) changed;
	size_t frames;
};

// `like` gives the identity, labels, type and depth. All of it is copied.
struct site *sites_find(struct sites *sites, const struct site *like, const struct frame *frames);

// Call this after changing a site's amounts.
void sites_note_change(struct sites *sites, struct site *site, int64_t time);

// Puts the changes into the output's batch.
void sites_tally(struct sites *sites, struct output *output);

// For a new profile, which knows nothing of what is alive.
void sites_restate(struct sites *sites, int64_t time);

// Frees those that have no objects and have not changed since `time`.
void sites_trim(struct sites *sites, int64_t time);
void sites_free(struct sites *sites);
