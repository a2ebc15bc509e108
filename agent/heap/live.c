// Remembers the sampled objects until they are freed. common/wire/heap.h describes the table.
#include "agent/heap/heap.h"

#define STUCK UINT8_MAX // A count that got this far stays, since it may have missed some.

_Atomic uint8_t live_filter[FILTER_SIZE];

static bool is_filter_used;

static void count(uintptr_t address, int change)
{
	_Atomic uint8_t *entry = live_filter_entry(address);

	for (uint8_t old = *entry; old != STUCK && old + change >= 0;)
		if (atomic_compare_exchange_weak(entry, &old, old + change))
			return;
}

void live_forget_all(void)
{
	for (size_t i = 0; is_filter_used && i < FILTER_SIZE; i++)
		atomic_store_explicit(&live_filter[i], 0, memory_order_relaxed);
	is_filter_used = true;
}

static _Atomic uint64_t *table_of(struct shared_header *shared)
{
	return (_Atomic uint64_t *)((char *)shared + shared->heap.table_offset);
}

static struct heap_levels levels_of(struct shared_header *shared)
{
	return shared->heap.levels;
}

static bool use_level(struct shared_header *shared, unsigned level)
{
	struct heap_levels old = levels_of(shared);

	while (level >= old.used && level < old.mapped &&
	       !atomic_compare_exchange_weak(&shared->heap.levels, &old,
					     ((struct heap_levels){ level + 1, old.mapped })))
		;
	return level < old.mapped;
}

static size_t bucket_of(uint64_t key, unsigned level)
{
	uint64_t hash = key * 0x9e3779b97f4a7c15u;

	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93u >> 32;
	return heap_slots_before(level) +
	       (hash >> level) % ((size_t)HEAP_FIRST_BUCKETS << 2 * level) * HEAP_BUCKET_SLOTS;
}

static uint64_t key_of(uint64_t token)
{
	return token & (TOKEN_ADDRESS | TOKEN_POOLED);
}

// Takes the key's token out of the table, and returns it or zero.
static uint64_t take(struct shared_header *shared, uint64_t key)
{
	_Atomic uint64_t *table = table_of(shared);

	for (unsigned level = 0, used = levels_of(shared).used; level < used; level++) {
		_Atomic uint64_t *bucket = &table[bucket_of(key, level)];

		for (_Atomic uint64_t *slot = bucket; slot < bucket + HEAP_BUCKET_SLOTS; slot++) {
			uint64_t token = *slot;

			if (key_of(token) == key &&
			    atomic_compare_exchange_strong(slot, &token, 0)) {
				count(key, -1);
				return token;
			}
		}
	}
	return 0;
}

static void report_free(struct shared_header *shared, uint64_t token, uint64_t first_word)
{
	struct free_record record = { .token = token, .first_word = first_word };

	if (token && !services->write(RECORD_FREE, &record.record, sizeof(record)))
		shared->heap.lost_frees++;
}

void live_add(struct shared_header *shared, uintptr_t address, uint64_t flags,
	      struct allocation_record *record)
{
	static _Atomic uint64_t serial;
	_Atomic uint64_t *table = table_of(shared);

	record->token = (address & TOKEN_ADDRESS) | flags | serial++ << TOKEN_SERIAL_SHIFT;
	uint64_t key = key_of(record->token);

	// Whatever had this address has gone by a way that we do not see, such as an arena's reset.
	if (live_may_hold(address))
		report_free(shared, take(shared, key), 0);
	for (unsigned level = 0; use_level(shared, level); level++) {
		size_t bucket = bucket_of(key, level);

		for (size_t slot = bucket; slot < bucket + HEAP_BUCKET_SLOTS; slot++) {
			if (!table[slot] &&
			    atomic_compare_exchange_strong(&table[slot], &(uint64_t){ 0 },
							   record->token)) {
				record->slot = (uint32_t)slot;
				count(address, 1);
				return;
			}
		}
	}
}

void live_undo(struct shared_header *shared, const struct allocation_record *record)
{
	if (record->slot != NO_SLOT)
		take(shared, key_of(record->token));
}

void live_end(uintptr_t address, uint64_t pooled)
{
	struct shared_header *shared = address & TOKEN_ADDRESS ? services->enter() : NULL;

	if (!shared)
		return;
	uint64_t token = take(shared, (address & TOKEN_ADDRESS) | pooled), first_word = 0;

	if (token & TOKEN_READABLE)
		memcpy(&first_word, (const void *)address, sizeof(first_word));
	report_free(shared, token, first_word);
	services->leave();
}

// A mapping can be given back in parts, so the collector follows those.
void live_unmap(struct unmap_record *record)
{
	struct shared_header *shared = services->enter();

	if (!shared)
		return;
	if (levels_of(shared).mapped &&
	    !services->write(RECORD_UNMAP, &record->record, sizeof(*record)))
		shared->heap.lost_unmaps++;
	services->leave();
}
