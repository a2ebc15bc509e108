// A profile as OpenTelemetry's ExportProfilesServiceRequest: a file, or the body of a request.
#pragma once

#include "common/profile/store.h"

// Both are valid UTF-8.
struct otlp_attribute {
	const char *key, *value;
};

// `resource` says what was profiled, such as service.name; its keys must differ.
struct bytes otlp_encode(const struct profile *profile, const struct otlp_attribute *resource,
			 size_t count);
