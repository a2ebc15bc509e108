// Who a profile is of: its service, host and container, and whatever else OpenTelemetry's variables
// say. profile_origin() reads it back.
#pragma once

#include "common/profile/profile.h"
#include "tools/remote/variables.h"

// From OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES, as metadata; an earlier pair wins. A list
// that is malformed is left out whole, as OpenTelemetry prescribes, and `warning` says so.
void identity_from_environment(text_pairs *ret, struct error *warning);

// Adds the metadata that the profile lacks, and returns whether there was any.
bool identity_complete(struct profile *profile, const text_pairs *identity);

struct container_id {
	char text[65]; // Empty outside a container.
};

// From the text of a process's "cgroup" and "mountinfo", each of which may be NULL.
struct container_id container_id_find(const char *cgroup, const char *mountinfo);

// What a recording finds out once, for all its profiles.
struct identity {
	text_pairs metadata;
	char *program; // Stands in for a service that has no name.
	struct container_id container;
};

// Prints its own warning.
void identity_find(struct identity *identity, int pid, const char *command_line);
void identity_apply(const struct identity *identity, struct profile *profile);
void identity_free(struct identity *identity);
