// When an object is known to have been at its address, and so whether a sample that holds the
// address meant it. There are two proofs. It was read in the same phase of its heap as the sample
// was taken in (see heaps.h), or it was read both before and after the sample.
#pragma once

#include "collector/runtimes/node/heaps.h"

// All zeros is that of an object that has never been read.
struct sighting {
	int64_t from, to;
	int64_t read_at; // The memory's epoch.
	uint64_t heap;   // Its address.
	uint64_t phase;  // Unless zero, the object is known to be in place for all of it.
};

// Whether it has been read only after a collection that it may not have survived.
static inline bool sighting_is_empty(const struct sighting *sighting)
{
	return sighting->from > sighting->to;
}

// Whether the object was in place when the present sample was taken.
bool sighting_covers(struct v8 *v8, struct sighting *sighting);

// The same, by the first proof alone.
bool sighting_shares_phase(struct v8 *v8, const struct sighting *sighting);

// Whether it is known to be in place at this moment.
bool sighting_still_holds(struct v8 *v8, const struct sighting *sighting);

// Whether to read the object again would tell no more.
bool sighting_is_fresh(struct v8 *v8, const struct sighting *sighting);

// Before an object is read. Returns its heap, which may be NULL, for the next function.
struct v8_heap *sighting_begin(struct v8 *v8, uint64_t object);

// After all of it has been read. Fails if a collection came between, and what was read is void.
// `sighting` is the object's earlier one, if it is still the same object.
bool sighting_end(struct v8 *v8, struct v8_heap *heap, struct sighting *sighting);

// For an object that cannot be read since its thread has ended: whether it is safe to say that it
// stayed for those last moments.
bool sighting_outlasts_heap(struct v8 *v8, const struct sighting *sighting);
