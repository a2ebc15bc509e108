#include "collector/symbols/dwarf/cache.h"

#include "common/base/clock.h"

#include <pthread.h>

// Opening again is slow, so what a busy program keeps using may stay until the higher limits.
#define USUAL_MEMORY ((size_t)24 << 20)
#define BUSY_MEMORY ((size_t)96 << 20)
#define MAX_MEMORY ((size_t)768 << 20)
#define IDLE_TIME (5 * SECOND)

// Another thread may take a place's information, to destroy it with its binary.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, cached_info) places = TAILQ_HEAD_INITIALIZER(places); // Longest unused first.
static size_t total_memory;

static struct debug_info *take_locked(struct cached_info *place)
{
	struct debug_info *info = place->info;

	if (info) {
		TAILQ_REMOVE(&places, place, link);
		total_memory -= place->memory;
		place->info = NULL;
	}
	return info;
}

struct debug_info *cache_take(struct cached_info *place)
{
	pthread_mutex_lock(&lock);
	struct debug_info *info = take_locked(place);

	pthread_mutex_unlock(&lock);
	return info;
}

// Leaves out the largest, lest one large program and its libraries evict each other in turn.
static size_t memory_of_the_rest(void)
{
	size_t largest = 0;

	for (struct cached_info *place = TAILQ_FIRST(&places); place;
	     place = TAILQ_NEXT(place, link))
		if (place->memory > largest)
			largest = place->memory;
	return total_memory - largest;
}

static struct debug_info *take_excess(int64_t now)
{
	struct debug_info *info = NULL;

	pthread_mutex_lock(&lock);
	struct cached_info *oldest = TAILQ_FIRST(&places);

	if (total_memory > USUAL_MEMORY &&
	    (now - oldest->last_use > IDLE_TIME || total_memory > MAX_MEMORY ||
	     (total_memory > BUSY_MEMORY && memory_of_the_rest() > BUSY_MEMORY)))
		info = take_locked(oldest);
	pthread_mutex_unlock(&lock);
	return info;
}

void cache_put(struct cached_info *place, struct debug_info *info)
{
	pthread_mutex_lock(&lock);
	place->info = info;
	place->memory = debug_info_memory(info);
	place->last_use = clock_now();
	total_memory += place->memory;
	TAILQ_INSERT_TAIL(&places, place, link);
	pthread_mutex_unlock(&lock);
	while ((info = take_excess(place->last_use)))
		debug_info_destroy(info);
}
