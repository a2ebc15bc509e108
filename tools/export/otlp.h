// A profile as OpenTelemetry's ExportProfilesServiceRequest: a file, or the body of a request.
#pragma once

#include "common/profile/store.h"

// The resource is the profile's origin: its service, host, container and metadata.
struct bytes otlp_encode(const struct profile *profile);
