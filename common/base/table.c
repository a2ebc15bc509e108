#include "common/base/table.h"

#include "common/base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool has_room(size_t capacity, size_t count)
{
	return 3 * count <= 2 * capacity;
}

void table_reserve(struct table *table, size_t count)
{
	struct table old = *table;

	if (has_room(old.capacity, count))
		return;
	while (!has_room(table->capacity, count))
		table->capacity = table->capacity ? 2 * table->capacity : 16;
	table->slots = xcalloc(table->capacity, sizeof(*table->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value)
			*table_probe(table, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void table_put(struct table *table, uint64_t key, uint64_t value)
{
	if (!has_room(table->capacity, table->count + 1))
		table_reserve(table, table->count + 1);
	struct table_slot *slot = table_probe(table, key);

	table->count += !slot->value;
	*slot = (struct table_slot){ .key = key, .value = value };
}

void table_put_pointer(struct table *table, uint64_t key, void *pointer)
{
	table_put(table, key, (uintptr_t)pointer);
}

void table_remove(struct table *table, uint64_t key)
{
	if (!table_get(table, key))
		return;
	size_t mask = table->capacity - 1;
	size_t hole = (size_t)(table_probe(table, key) - table->slots);

	// Pull back the entries that probed past the hole, so that no tombstone is needed.
	for (size_t at = (hole + 1) & mask; table->slots[at].value; at = (at + 1) & mask) {
		size_t home = table_home(table, table->slots[at].key);

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole].value = 0;
	table->count--;
}

void table_clear(struct table *table)
{
	if (table->count)
		memset(table->slots, 0, table->capacity * sizeof(*table->slots));
	table->count = 0;
}

void table_free(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}

void table_free_with_values(struct table *table)
{
	table_each(slot, table)
		free(slot->pointer);
	table_free(table);
}

struct table_slot *table_next(const struct table *table, size_t index)
{
	for (; index < table->capacity; index++)
		if (table->slots[index].value)
			return &table->slots[index];
	return NULL;
}

void *table_get_or_create(struct table *table, uint64_t key, size_t size)
{
	void *value = table_get_pointer(table, key);

	if (!value)
		table_put_pointer(table, key, value = xcalloc(1, size));
	return value;
}
