// A hash table from 64-bit keys to non-zero 64-bit values (an index, or a pointer). All zeros is an
// empty one. Open addressing: a lookup is usually one cache line.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_slot {
	uint64_t key;
	union {
		uint64_t value; // Zero marks a free slot.
		void *pointer;
	};
};

struct table {
	struct table_slot *slots;
	size_t count, capacity; // The capacity is zero or a power of two.
};

static inline size_t table_home(const struct table *table, uint64_t key)
{
	__uint128_t product = (__uint128_t)key * 0x9e3779b97f4a7c15u;
	uint64_t mixed = ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0xd6e8feb86659fd93u;

	return (mixed >> 32) & (table->capacity - 1);
}

// The key's slot, or the free one where it would go. The table must have a capacity.
static inline struct table_slot *table_probe(const struct table *table, uint64_t key)
{
	size_t at = table_home(table, key);

	while (table->slots[at].value && table->slots[at].key != key)
		at = (at + 1) & (table->capacity - 1);
	return &table->slots[at];
}

// Zero or NULL when the key is absent.
static inline uint64_t table_get(const struct table *table, uint64_t key)
{
	return table->count ? table_probe(table, key)->value : 0;
}

static inline void *table_get_pointer(const struct table *table, uint64_t key)
{
	return table->count ? table_probe(table, key)->pointer : NULL;
}

void table_reserve(struct table *table, size_t count); // For that many keys in all.
void table_put(struct table *table, uint64_t key, uint64_t value);
void table_put_pointer(struct table *table, uint64_t key, void *pointer);
void *table_get_or_create(struct table *table, uint64_t key, size_t size); // New ones are zeros.
void table_remove(struct table *table, uint64_t key);
void table_clear(struct table *table); // Keeps the memory.
void table_free(struct table *table);
void table_free_with_values(struct table *table); // They are pointers from malloc.

// The first used slot at or after `index`, or NULL.
struct table_slot *table_next(const struct table *table, size_t index);

// The body must not add or remove keys.
#define table_each(slot, table)                                                                    \
	for (struct table_slot *slot = table_next(table, 0); slot;                                 \
	     slot = table_next(table, (size_t)(slot - (table)->slots) + 1))
