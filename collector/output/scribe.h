// The collector's second thread. It names batches, adds them to the profile and appends them to the
// journal, so that neither slow debug information nor a slow disk can hold up the rings.
#pragma once

#include "collector/output/batch.h"

struct scribe;

// The profile is the scribe's until scribe_finish(). `journal_fd` is borrowed, or -1 for none.
int scribe_start(struct profile *profile, unsigned measures, int journal_fd, struct scribe **ret);

// Takes the batch. If the scribe is hopelessly behind, its samples are dropped and counted.
void scribe_submit(struct scribe *scribe, struct batch *batch);

// Waits for all that was submitted. Accepts NULL.
void scribe_finish(struct scribe *scribe);
