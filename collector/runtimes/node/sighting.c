#include "collector/runtimes/node/sighting.h"

#include <sys/param.h>

#define CALM_FACTOR 4 // A heap's last phase must have been so much longer than its unseen end.

static struct v8_heap *heap_of(struct v8 *v8, const struct sighting *sighting)
{
	return table_get_pointer(&v8->heaps.by_address, sighting->heap);
}

// Its heap, if that was last seen in the phase that the object is in place for.
static struct v8_heap *heap_in_phase(struct v8 *v8, const struct sighting *sighting)
{
	struct v8_heap *heap = heap_of(v8, sighting);

	return heap && sighting->phase && heap->phase == sighting->phase ? heap : NULL;
}

// A thread that is still blocked has its frames in whichever phase is found.
static void catch_up(struct v8 *v8, struct v8_heap *heap)
{
	if (heap->to < v8->sample.time && !heap->ended_at)
		heaps_check(v8, heap);
	if (v8->sample.is_blocked)
		v8->sample.time = MAX(v8->sample.time, heap->from);
}

bool sighting_covers(struct v8 *v8, struct sighting *sighting)
{
	struct v8_heap *heap = v8->sample.time > sighting->to ? heap_in_phase(v8, sighting) : NULL;

	if (heap) {
		catch_up(v8, heap);
		if (heap->phase == sighting->phase)
			sighting->to = heap->to;
	}
	return v8->sample.time >= sighting->from && v8->sample.time <= sighting->to;
}

bool sighting_shares_phase(struct v8 *v8, const struct sighting *sighting)
{
	const struct v8_heap *heap = heap_in_phase(v8, sighting);

	return heap && v8->sample.time >= heap->from;
}

bool sighting_still_holds(struct v8 *v8, const struct sighting *sighting)
{
	struct v8_heap *heap = heap_in_phase(v8, sighting);

	return heap && heaps_check(v8, heap);
}

bool sighting_is_fresh(struct v8 *v8, const struct sighting *sighting)
{
	const struct v8_heap *heap = heap_of(v8, sighting);

	return sighting->read_at == v8->memory.epoch && v8->sample.time < sighting->from &&
	       (!heap || heap->ended_at || v8->sample.time < heap->from);
}

struct v8_heap *sighting_begin(struct v8 *v8, uint64_t object)
{
	struct v8_heap *heap = heaps_owner(v8, object);

	if (heap)
		catch_up(v8, heap);
	return heap;
}

bool sighting_end(struct v8 *v8, struct v8_heap *heap, struct sighting *sighting)
{
	if (heap && !heaps_check(v8, heap) && !heap->ended_at) {
		v8->missed_at = v8->memory.epoch;
		return false;
	}
	// A dead object can still be read. Only the sample shows that it was alive, and so that it
	// stays for the rest of that phase.
	bool is_in_phase = heap && !heap->ended_at && v8->sample.time >= heap->from;
	int64_t from = is_in_phase ? heap->from : clock_now();

	sighting->from = sighting->read_at ? MIN(sighting->from, from) : from;
	sighting->to = MAX(sighting->to, is_in_phase ? heap->to : v8->sample.time);
	sighting->read_at = v8->memory.epoch;
	sighting->heap = heap ? heap->address : 0;
	if (is_in_phase)
		sighting->phase = heap->phase;
	if (v8->sample.time < sighting->from)
		v8->missed_at = v8->memory.epoch;
	return true;
}

// The counters have gone with the heap, so this alone rests on the samples and on likelihood.
bool sighting_outlasts_heap(struct v8 *v8, const struct sighting *sighting)
{
	const struct v8_heap *heap = heap_in_phase(v8, sighting);
	int64_t time = v8->sample.time;

	return heap && !heap->is_paused && time >= heap->to && time <= heap->ended_at &&
	       v8->collection_sampled_at < heap->to &&
	       CALM_FACTOR * (time - heap->to) < heap->to - heap->from;
}
