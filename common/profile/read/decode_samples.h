// Samples, and the timeline that says when they were taken.
#pragma once

#include "common/profile/read/decoder.h"

field_handler decode_sample, decode_run;

// The steps of decode_sample(). `ids` start at the leaf, and there is a value for each type.
uint32_t decoder_stack(struct decoder *decoder, const uint64_t *ids, size_t count);
void decoder_add_values(struct decoder *decoder, uint32_t sample, const int64_t *values);

static inline bool decoder_sums_labels(const struct decoder *decoder)
{
	return decoder->version && decoder->reading->options->sums_labels;
}
