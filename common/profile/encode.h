// A profile as a pprof message. Protobuf messages merge when joined, so it is made piece by piece.
#pragma once

#include "common/profile/profile.h"

#define FORMAT_VERSION 1

// Receives the message in pieces of whole fields.
struct encoder_sink {
	void (*write)(struct encoder_sink *sink, const uint8_t *data, size_t size);
	void (*flush)(struct encoder_sink *sink); // Stores what `write` holds back. May be NULL.
	size_t stored;                            // How many bytes the file has so far, at least.
};

// Remembers how much of a growing profile it has written.
struct encoder;

struct encoder *encoder_create(const struct profile *profile);
void encoder_destroy(struct encoder *encoder);

// Writes what was added since the last call. `finished` tells readers that nothing will follow.
void encoder_write(struct encoder *encoder, bool finished, struct encoder_sink *sink);
