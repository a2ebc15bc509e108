// A single-producer, single-consumer ring in shared memory, with perf_event's protocol: `head` and
// `tail` count bytes for ever, and the data is a power of two long. One reader therefore drains
// both the agent's rings and the kernel's. Everything here may be called from a signal handler.
#pragma once

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// One side's private view of a ring. The other side can change only what the pointers lead to.
struct ring {
	_Atomic uint64_t *head, *tail;
	uint8_t *data;
	uint64_t size;
	// The header's size field has 16 bits and a stack needs more, so in the agent's rings
	// `misc` holds the upper ones.
	bool has_long_records;
};

static inline struct perf_event_header ring_long_header(uint32_t type, uint32_t size)
{
	return (struct perf_event_header){ .type = type,
					   .misc = size >> 16,
					   .size = size & 0xffff };
}

// How many of `size` bytes at `position` lie before the end of the data.
static inline size_t ring_unwrapped(const struct ring *ring, uint64_t position, size_t size)
{
	size_t left = ring->size - (position & (ring->size - 1));

	return size < left ? size : left;
}

static inline uint8_t *ring_at(const struct ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

// Producer: where the next record goes, and how long it may be.
static inline uint64_t ring_room(const struct ring *ring, uint64_t *position)
{
	*position = atomic_load_explicit(ring->head, memory_order_relaxed);
	// Acquire: the consumer has finished with what we overwrite. Pairs with ring_release().
	uint64_t used = *position - atomic_load_explicit(ring->tail, memory_order_acquire);

	return used > ring->size ? 0 : ring->size - used;
}

static inline void ring_write(const struct ring *ring, uint64_t position, const void *bytes,
			      size_t size)
{
	size_t first = ring_unwrapped(ring, position, size);

	memcpy(ring_at(ring, position), bytes, first);
	if (first < size)
		memcpy(ring->data, (const uint8_t *)bytes + first, size - first);
}

static inline void ring_publish(const struct ring *ring, uint64_t end)
{
	// Release: the record is complete before the head passes it. Pairs with ring_refresh().
	atomic_store_explicit(ring->head, end, memory_order_release);
}

// The consumer trusts nothing in the ring, not even its own tail.
struct ring_reader {
	struct ring ring;
	uint64_t position, end;
	uint64_t damaged; // Times that the contents made no sense and were skipped.
};

struct ring_record {
	uint32_t type, size; // The size includes the header.
	uint16_t misc;
};

static inline void ring_read(const struct ring *ring, uint64_t position, void *bytes, size_t size)
{
	size_t first = ring_unwrapped(ring, position, size);

	memcpy(bytes, ring_at(ring, position), first);
	if (first < size)
		memcpy((uint8_t *)bytes + first, ring->data, size - first);
}

static inline void ring_skip_damage(struct ring_reader *reader)
{
	reader->damaged++;
	reader->position = reader->end;
}

// Takes in what has been published so far.
static inline void ring_refresh(struct ring_reader *reader)
{
	// Acquire: pairs with ring_publish(), or with the kernel's barrier before it moves the
	// head.
	reader->end = atomic_load_explicit(reader->ring.head, memory_order_acquire);
	if (reader->end - reader->position > reader->ring.size)
		ring_skip_damage(reader);
}

// Describes the record at the reader's position, which is known to lie within the published bytes.
static inline bool ring_peek(struct ring_reader *reader, struct ring_record *record)
{
	struct perf_event_header header;

	if (reader->position == reader->end)
		return false;
	ring_read(&reader->ring, reader->position, &header, sizeof(header));
	*record = (struct ring_record){ .type = header.type, .size = header.size };
	if (reader->ring.has_long_records)
		record->size |= (uint32_t)header.misc << 16;
	else
		record->misc = header.misc;
	if (record->size < sizeof(header) || record->size % 8 || reader->position % 8 ||
	    record->size > reader->end - reader->position) {
		ring_skip_damage(reader);
		return false;
	}
	return true;
}

// The first `size` bytes at the reader's position: in place, or in `spare` if they wrap around.
static inline const uint8_t *ring_bytes(const struct ring_reader *reader, size_t size,
					uint8_t *spare)
{
	if (ring_unwrapped(&reader->ring, reader->position, size) == size)
		return ring_at(&reader->ring, reader->position);
	ring_read(&reader->ring, reader->position, spare, size);
	return spare;
}

// Gives everything before the reader's position back to the producer.
static inline void ring_release(const struct ring_reader *reader)
{
	// Release: our reads are done before the bytes are reused. Pairs with ring_room().
	atomic_store_explicit(reader->ring.tail, reader->position, memory_order_release);
}
