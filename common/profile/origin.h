// Where a profile comes from: its service, host and container, and its metadata. Each acts as a
// label of all the samples that have none with that key.
#pragma once

#include "common/profile/profile.h"

#define UNKNOWN_SERVICE "unknown_service" // OpenTelemetry's word.

struct origin_key {
	const char *key;        // Of a fact, which metadata may override.
	const char *convention; // OpenTelemetry's name for it.
};

extern const struct origin_key origin_keys[]; // Ends with { 0 }.

bool is_origin_key(const char *key);

// The value of metadata or of one of those facts, or NULL.
const char *profile_origin(const struct profile *profile, const char *key);

struct origin_pair {
	const char *key, *value;
};

// All of it, with those facts first and each key once. Ends with { 0 }; the array is from malloc.
struct origin_pair *profile_origins(const struct profile *profile);

// Of the service, host and container. The second adds the test: profiles that agree in it show the
// same live heap at different times. Neither is ever zero.
uint64_t profile_origin_hash(const struct profile *profile);
uint64_t profile_heap_hash(const struct profile *profile);
