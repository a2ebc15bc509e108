// Most of a profile is functions, locations and samples, which protobuf-c is slow to unpack. These
// take one that is small and laid out as usual: its fields in the order of their numbers, none
// unknown, and its lists packed. Otherwise they change nothing and return false, so that protobuf-c
// alone decides what is malformed.
#pragma once

#include "common/profile/read/decoder.h"

bool decode_usual_function(struct decoder *decoder, struct bytes bytes);
bool decode_usual_location(struct decoder *decoder, struct bytes bytes);
bool decode_usual_sample(struct decoder *decoder, struct bytes bytes);
