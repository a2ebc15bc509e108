// The collector's second thread. It names batches, adds them to their profiles and encodes those
// for the disk's thread, so that slow debug information cannot hold up the rings.
#pragma once

#include "collector/collector.h"
#include "collector/output/batch.h"

struct scribe;
struct volume; // One profile on its way to its destination.

int scribe_start(struct scribe **ret);

// `measures` has a bit for each one that the profile is to hold, and `start` is of clock_now().
struct volume *scribe_open(const struct destination *destination, unsigned measures, int64_t start);

// Takes the batch, and with the last one the volume. If the scribe is hopelessly behind, the
// samples are dropped and counted.
void scribe_submit(struct scribe *scribe, struct volume *volume, struct batch *batch, bool is_last);

// Waits for all that was submitted. Accepts NULL.
void scribe_finish(struct scribe *scribe);
