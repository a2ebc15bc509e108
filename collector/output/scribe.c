#include "collector/output/scribe.h"

#include "collector/loop/loop.h"
#include "collector/output/naming.h"
#include "common/base/clock.h"
#include "common/profile/store.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define WAITING_BYTES_MAX (256u << 20)

typedef VEC(struct batch *) batch_list;
typedef VEC(uint8_t) byte_list;

struct scribe {
	pthread_t thread;
	int doorbell;

	pthread_mutex_t lock; // Guards the next three.
	batch_list waiting;
	size_t waiting_bytes;
	bool is_finishing;

	// The thread's own.
	struct naming *naming;
	struct store_journal *journal;
	int journal_fd;
	uint64_t journal_size;
	byte_list queued, writing;
	struct loop_request write;
};

static void queue_frame(struct scribe *scribe)
{
	struct bytes frame = store_journal_next_frame(scribe->journal);

	vec_reserve(&scribe->queued, frame.size);
	memcpy(scribe->queued.items + scribe->queued.count, frame.data, frame.size);
	scribe->queued.count += frame.size;
	free(frame.data);
}

// False if the disk took nothing. The bytes are kept, and tried again with the next frame.
static bool take_write_result(struct scribe *scribe)
{
	if (!loop_take(&scribe->write))
		return true;
	if (scribe->write.result <= 0)
		return false;
	size_t written = scribe->write.result;

	scribe->journal_size += written;
	scribe->writing.count -= written;
	memmove(scribe->writing.items, scribe->writing.items + written, scribe->writing.count);
	return true;
}

static void continue_writing(struct scribe *scribe, struct loop *loop)
{
	while (!scribe->write.is_pending && take_write_result(scribe)) {
		if (!scribe->writing.count) {
			byte_list empty = scribe->writing;

			scribe->writing = scribe->queued;
			scribe->queued = empty;
		}
		if (!scribe->writing.count)
			return;
		loop_write(loop, &scribe->write, scribe->journal_fd, scribe->writing.items,
			   scribe->writing.count, scribe->journal_size);
	}
}

// False once there will be no more.
static bool take_batches(struct scribe *scribe)
{
	eventfd_t rings;

	eventfd_read(scribe->doorbell, &rings);
	pthread_mutex_lock(&scribe->lock);
	batch_list batches = scribe->waiting;
	bool is_finishing = scribe->is_finishing;

	scribe->waiting = (batch_list){ 0 };
	scribe->waiting_bytes = 0;
	pthread_mutex_unlock(&scribe->lock);

	vec_each(batch, &batches) {
		naming_add(scribe->naming, *batch);
		batch_destroy(*batch);
	}
	// The finished profile replaces the journal, so the end need not go there.
	if (batches.count && scribe->journal && !is_finishing)
		queue_frame(scribe);
	vec_free(&batches);
	return !is_finishing;
}

static void *run(void *argument)
{
	struct scribe *scribe = argument;
	struct loop *loop = loop_create();
	struct loop_request doorbell = { 0 };

	while (!loop_take(&doorbell) || take_batches(scribe)) {
		continue_writing(scribe, loop);
		loop_watch(loop, &doorbell, scribe->doorbell);
		loop_wait(loop, clock_now() + 3600 * SECOND);
	}
	while (scribe->write.is_pending)
		loop_wait(loop, clock_now() + SECOND);
	loop_destroy(loop);
	return NULL;
}

static void destroy(struct scribe *scribe)
{
	if (scribe->doorbell >= 0)
		close(scribe->doorbell);
	if (scribe->journal)
		store_journal_destroy(scribe->journal);
	naming_destroy(scribe->naming);
	vec_free(&scribe->queued);
	vec_free(&scribe->writing);
	free(scribe);
}

int scribe_start(struct profile *profile, unsigned measures, int journal_fd, struct scribe **ret)
{
	struct scribe *scribe = xcalloc(1, sizeof(*scribe));

	pthread_mutex_init(&scribe->lock, NULL);
	scribe->naming = naming_create(profile, measures);
	scribe->journal = journal_fd < 0 ? NULL : store_journal_create(profile);
	scribe->journal_fd = journal_fd;
	scribe->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	int code =
		scribe->doorbell < 0 ? errno : pthread_create(&scribe->thread, NULL, run, scribe);

	if (code) {
		destroy(scribe);
		return -code;
	}
	pthread_setname_np(scribe->thread, "scribe");
	*ret = scribe;
	return 0;
}

void scribe_submit(struct scribe *scribe, struct batch *batch)
{
	table_free(&batch->nodes_by_hash);
	pthread_mutex_lock(&scribe->lock);
	if (scribe->waiting_bytes > WAITING_BYTES_MAX) {
		batch->figures.lost_writing += batch->tallies.count;
		vec_free(&batch->tallies);
		vec_free(&batch->nodes);
	}
	scribe->waiting_bytes += batch->tallies.capacity * sizeof(struct tally) +
				 batch->nodes.capacity * sizeof(struct stack_node);
	vec_push(&scribe->waiting, batch);
	pthread_mutex_unlock(&scribe->lock);
	eventfd_write(scribe->doorbell, 1);
}

void scribe_finish(struct scribe *scribe)
{
	if (!scribe)
		return;
	pthread_mutex_lock(&scribe->lock);
	scribe->is_finishing = true;
	pthread_mutex_unlock(&scribe->lock);
	eventfd_write(scribe->doorbell, 1);
	pthread_join(scribe->thread, NULL);
	destroy(scribe);
}
