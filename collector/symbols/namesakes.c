#include "collector/symbols/namesakes.h"

#include "collector/binary/sorted.h"

#include <string.h>
#include <xxhash.h>

#define WINDOW_SIZE ((size_t)64 << 10)
#define LTO_MARK ".lto_priv." // gcc numbers the namesakes, and puts them all in one nameless file.
#define LTO_OWNER (UINT32_C(1) << 31)

struct namesake {
	uint64_t start; // The sort key: first the name's offset, and then its hash.
	uint64_t address;
	uint32_t owner;        // The symbol's source, or LTO_OWNER and a number.
	uint32_t source_below; // Of the nearest static function at a lower address.
	bool is_clone, is_cold_part;
};

static void hash_name(struct namesake *entry, const char *name)
{
	size_t length = length_without_clone_suffix(name);
	const char *mark = strstr(name + length, LTO_MARK);

	entry->start = XXH3_64bits(name, length);
	entry->is_clone = name[length];
	entry->is_cold_part = !strcmp(name + length, ".cold");
	if (mark)
		entry->owner = LTO_OWNER | (uint32_t)strtoul(mark + strlen(LTO_MARK), NULL, 10);
}

// The entries are in the order of their names, which are read a window at a time.
static void hash_names(const struct symbol_table *table, struct namesake *entries, size_t count)
{
	char *window = xcalloc(WINDOW_SIZE + 1, 1);
	uint64_t size = table->names->sh_size, start = 0, end = 0;

	for (struct namesake *entry = entries; entry < entries + count; entry++) {
		uint64_t offset = entry->start < size ? entry->start : size;

		if (end < size && offset + SYMBOL_NAME_MAX > end) {
			start = offset;
			end = size - start < WINDOW_SIZE ? size : start + WINDOW_SIZE;
			if (!file_read(table->elf->file, table->names->sh_offset + start, window,
				       end - start))
				memset(window, 0, WINDOW_SIZE);
			window[end - start] = '\0';
		}
		hash_name(entry, window + (offset - start));
	}
	free(window);
}

static int compare_entries(const void *left, const void *right)
{
	const struct namesake *a = left, *b = right;

	return (a->owner > b->owner) - (a->owner < b->owner) ?: a->is_clone - b->is_clone;
}

// A global function's clones are local symbols, in a file that has no original of its own. That is
// so too where only clones remain of a static function. But a cold part always has its original,
// and other clones lie just below it.
static void give_clones_to_global(struct namesake *first, struct namesake *end)
{
	uint32_t with_original = 0;

	if (first->owner || first->is_clone)
		return;
	for (struct namesake *entry = first; entry < end; entry++) {
		if (!entry->is_clone)
			with_original = entry->owner;
		else if (entry->owner != with_original && !(entry->owner & LTO_OWNER) &&
			 (entry->is_cold_part || entry->owner == first->source_below))
			entry->owner = 0;
	}
}

// The table has no folders, so a file's name that comes again gets a number.
static char *source_name(const struct symbol_table *table, uint32_t owner, struct table *seen)
{
	char name[SYMBOL_NAME_MAX];

	if (owner & LTO_OWNER)
		return xasprintf("<lto %u>", owner & ~LTO_OWNER);
	symbol_read_name(table->elf, table->names, table->sources.items[owner - 1], name,
			 sizeof(name));
	uint64_t key = XXH3_64bits(name, strlen(name)), count = table_get(seen, key) + 1;

	table_put(seen, key, count);
	return count > 1 ? xasprintf("%s #%zu", name, (size_t)count) : xstrdup(name);
}

static void add_group(struct namesakes *namesakes, const struct symbol_table *table,
		      struct namesake *first, struct namesake *end)
{
	struct table seen = { 0 };
	bool has_several = false;
	uint32_t owner = 0;
	char *name = NULL;

	qsort(first, end - first, sizeof(*first), compare_entries);
	give_clones_to_global(first, end);
	for (const struct namesake *entry = first; entry < end; entry++)
		has_several |= entry->owner != first->owner;
	for (const struct namesake *entry = first; has_several && entry < end; entry++) {
		if (!entry->owner || table_get(&namesakes->sources, entry->address))
			continue;
		name = entry->owner == owner ? xstrdup(name)
					     : source_name(table, entry->owner, &seen);
		owner = entry->owner;
		table_put_pointer(&namesakes->sources, entry->address, name);
	}
	table_free(&seen);
}

static void fill(struct namesakes *namesakes, const struct symbol_table *table)
{
	VEC(struct namesake) entries = { 0 };
	uint32_t below = 0;

	vec_each(symbol, &table->symbols) {
		vec_push(&entries, (struct namesake){ .start = symbol->name,
						      .address = symbol->start,
						      .owner = symbol->source,
						      .source_below = below });
		below = symbol->source ?: below;
	}
	if (!entries.count)
		return;
	sorted_sort(&entries);
	hash_names(table, entries.items, entries.count);
	sorted_sort(&entries);
	for (size_t first = 0, end = 0; first < entries.count; first = end) {
		while (end < entries.count &&
		       entries.items[end].start == entries.items[first].start)
			end++;
		if (end - first > 1)
			add_group(namesakes, table, entries.items + first, entries.items + end);
	}
	vec_free(&entries);
}

const char *namesakes_source(struct namesakes *namesakes, const struct symbol_table *table,
			     const struct symbol *symbol)
{
	if (!namesakes->is_filled && table->symbols.count)
		fill(namesakes, table);
	namesakes->is_filled = true;
	return table_get_pointer(&namesakes->sources, symbol->start);
}

void namesakes_free(struct namesakes *namesakes)
{
	table_free_with_values(&namesakes->sources);
}
