// A growable array of any type. All zeros is an empty one. Growing moves the items, and the macros
// evaluate `vec` more than once.
#pragma once

#include "common/base/memory.h"

#include <stdlib.h>

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

static inline void *vec_grown(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = needed > 2 * *capacity ? needed : 2 * *capacity;
	return xreallocarray(items, *capacity, item_size);
}

// Makes room for `more` items after the last.
#define vec_reserve(vec, more)                                                                     \
	((vec)->items = vec_grown((vec)->items, &(vec)->capacity, (vec)->count + (more),           \
				  sizeof(__typeof__((vec)->items[0]))))

#define vec_push(vec, ...) (vec_reserve(vec, 1), (void)((vec)->items[(vec)->count++] = __VA_ARGS__))

// Removes an item by moving the last one into its place.
#define vec_swap_remove(vec, index) ((void)((vec)->items[index] = (vec)->items[--(vec)->count]))

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#define vec_each(item, vec)                                                                        \
	for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)
