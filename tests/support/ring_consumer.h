// The collector's side of an agent with no socket, for whoever wants to play the producer.
#pragma once

#include "collector/sources/agents.h"
#include "common/base/clock.h"

#include <sys/mman.h>

static inline struct agent *consumer_create(size_t ring_count)
{
	struct shared_header *shared = mmap(NULL, shared_size(ring_count), PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		abort();
	return agent_create(shared, ring_count);
}

// One pass. `visit` sees each event.
static inline void consumer_drain(struct agent *agent, struct merge *merge,
				  void (*visit)(const struct task_event *event))
{
	struct task_event event;

	merge_begin(merge, clock_now());
	agent_gather(agent, merge);
	while (merge_next(merge, &event))
		visit(&event);
}

// Reads every byte that an event offers, after checking that it may.
static inline void consumer_check_bounds(const struct task_event *event, const struct merge *merge)
{
	const struct agent *agent = event->agent;
	const uint8_t *rings = (const uint8_t *)agent->shared + SHARED_HEADER_SIZE;
	struct stack_copy pieces[2] = { 0 };
	static volatile uint8_t sum __attribute__((unused));

	if (event->kind == EVENT_SAMPLE)
		memcpy(pieces, event->sample.stack.parts, sizeof(pieces));
	if (event->kind == EVENT_MAPS)
		pieces[0] = (struct stack_copy){ 0, (const uint8_t *)event->maps.bytes,
						 event->maps.size };
	if (event->kind == EVENT_CALL) {
		pieces[0] = event->call.stack;
		pieces[1] = (struct stack_copy){ 0, (const uint8_t *)event->call.texts.bytes,
						 event->call.texts.size };
	}
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		const struct stack_copy *piece = &pieces[i];
		size_t in_rings = (uintptr_t)piece->bytes - (uintptr_t)rings;
		size_t in_spare = (uintptr_t)piece->bytes - (uintptr_t)merge->spare;

		if (!piece->size)
			continue;
		if (piece->size > RING_SIZE ||
		    (in_rings > agent->ring_count * RING_SIZE - piece->size &&
		     (in_spare > merge->spare_size || piece->size > merge->spare_size - in_spare)))
			abort();
		sum += piece->bytes[0] + piece->bytes[piece->size - 1];
	}
}
