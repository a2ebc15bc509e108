#include "collector/runtimes/node/heaps.h"

#include "collector/os/procfs.h"

#include <sys/param.h>
#include <xxhash.h>

#define HEAPS_MAX 4096
#define REGIONS_MAX 4096 // Looked at for heaps. Each heap has dozens.
#define AT_CHUNK_METADATA 8
#define CHUNK_HEADER_WORDS 12
#define CHUNK_HEADER_MAX (32u << 10)
#define HEAP_WORDS_SEARCHED 192

enum {
	STATE_FULL_COLLECTION = 2,
	STATE_TEARING_DOWN = 4
};

// A part of class Heap. No symbol says where, but it ends in a list that V8 marks for debuggers.
struct counters {
	uint32_t full_collections, collections, unused[2];
	uint64_t random_base; // A multiple of 4 GB.
	uint32_t next_unmapped, padding;
	uint64_t first_unmapped; // An aligned address, or zero, XORed with 0x1d1ed or 0xc1ead.
};

static bool are_counters(const struct counters *counters)
{
	return counters->first_unmapped % 8 == 5 && counters->first_unmapped >= PAGE_BYTES &&
	       counters->next_unmapped < 128 && !(uint32_t)counters->random_base &&
	       counters->full_collections <= counters->collections;
}

static uint64_t find_counters(struct v8 *v8, uint64_t heap)
{
	uint64_t words[HEAP_WORDS_SEARCHED];
	size_t size = process_read_memory(v8->memory.process, heap, words, sizeof(words));
	struct counters counters;

	for (size_t at = 0; at + sizeof(counters) <= size; at += sizeof(*words)) {
		memcpy(&counters, (const uint8_t *)words + at, sizeof(counters));
		if (are_counters(&counters))
			return heap + at;
	}
	return 0;
}

// The state comes a few fields before the counters.
static bool read_counters(struct v8 *v8, const struct v8_heap *heap, struct counters *counters,
			  uint32_t *state)
{
	size_t distance = v8_constant(v8, HEAP_STATE_DISTANCE), size = distance + sizeof(*counters);
	uint8_t bytes[HEAP_STATE_DISTANCE_MAX + sizeof(*counters)];

	if (process_read_memory(v8->memory.process, heap->counters_at - distance, bytes, size) !=
	    size)
		return false;
	memcpy(state, bytes, sizeof(*state));
	memcpy(counters, bytes + distance, sizeof(*counters));
	return are_counters(counters) && *state < STATE_TEARING_DOWN;
}

bool heaps_check(struct v8 *v8, struct v8_heap *heap)
{
	int64_t before = clock_now();
	struct counters counters;
	uint32_t state;

	if (!read_counters(v8, heap, &counters, &state)) {
		if (!heap->ended_at)
			v8->heaps.ended_at = heap->ended_at = clock_now();
		return false;
	}
	bool is_paused = state == STATE_FULL_COLLECTION;
	uint64_t parts[] = { counters.random_base, counters.full_collections, is_paused };
	uint64_t signature = XXH3_64bits(parts, sizeof(parts));

	heap->ended_at = 0;
	if (heap->phase && signature == heap->signature) {
		heap->to = before;
		return true;
	}
	v8->memory.epoch = heap->from = heap->to = clock_now();
	// A new heap has had no other phase, but it may have the addresses of one that has ended.
	if (!heap->phase && !counters.full_collections && !is_paused)
		heap->from = v8->heaps.ended_at;
	heap->signature = signature;
	heap->phase = ++v8->heaps.phases;
	heap->is_paused = is_paused;
	return false;
}

static struct v8_heap *heap_at(struct v8 *v8, uint64_t address)
{
	struct v8_heap *heap = table_get_pointer(&v8->heaps.by_address, address);

	if (heap || v8->heaps.by_address.count == HEAPS_MAX)
		return heap;
	uint64_t counters_at = find_counters(v8, address);

	if (!counters_at)
		return NULL;
	table_each(slot, &v8->heaps.by_address)
		heaps_check(v8, slot->pointer);
	heap = table_get_or_create(&v8->heaps.by_address, address, sizeof(*heap));
	*heap = (struct v8_heap){ .address = address, .counters_at = counters_at };
	heaps_check(v8, heap);
	return heap;
}

// What describes a chunk has its heap just before the address of its first object.
static struct v8_heap *heap_in(struct v8 *v8, uint64_t chunk, uint64_t description)
{
	uint64_t previous = 0;

	for (size_t i = 0; i < CHUNK_HEADER_WORDS; i++) {
		uint64_t word = memory_cache_number(&v8->memory, description + 8 * i, 8);
		struct v8_heap *heap = word > chunk && word - chunk < CHUNK_HEADER_MAX
					       ? heap_at(v8, previous)
					       : NULL;

		if (heap)
			return heap;
		previous = word;
	}
	return NULL;
}

// From Node 22 on the description is apart from the chunk, or may be.
struct v8_heap *heaps_owner(struct v8 *v8, uint64_t object)
{
	uint64_t chunk = object - object % CHUNK_BYTES;
	uint64_t apart = memory_cache_number(&v8->memory, chunk + AT_CHUNK_METADATA, 8);

	return heap_in(v8, chunk, v8_constant(v8, VERSION_MAJOR) < 12 ? chunk : apart);
}

void heaps_discover(struct v8 *v8)
{
	const struct thread *thread = process_any_thread(v8->memory.process);
	size_t size, count = 0;
	char *maps = thread ? procfs_read_whole(thread->tid, 0, "maps", &size) : NULL;
	char *cursor = maps, permissions[5];
	struct mapping region;

	while (maps && count < REGIONS_MAX && procfs_next_region(&cursor, &region, permissions))
		if (!region.inode && region.start % CHUNK_BYTES == 0 && permissions[1] == 'w') {
			heaps_owner(v8, region.start);
			count++;
		}
	free(maps);
}

void heaps_end_pass(struct v8 *v8, int64_t pass_time)
{
	struct v8_heap *ended = NULL;

	table_each(slot, &v8->heaps.by_address) {
		struct v8_heap *heap = slot->pointer;

		if (heap->to < pass_time)
			heaps_check(v8, heap);
		if (heap->ended_at && heap->ended_at < pass_time)
			ended = heap;
	}
	if (ended)
		table_remove(&v8->heaps.by_address, ended->address);
	free(ended);
}
