#include "collector/heap/objects.h"

#include "common/base/clock.h"

struct object *object_create(const struct object *like)
{
	struct object *object = xcalloc(1, sizeof(*object));

	*object = *like;
	object->site->users++;
	return object;
}

static void change_live(struct heap *heap, struct site *site, struct amount change, int64_t time)
{
	site->live.bytes += change.bytes;
	site->live.objects += change.objects;
	heap->live_bytes += change.bytes;
	sites_note_change(&heap->sites, site, time);
}

void object_count(struct heap *heap, struct object *object, struct site *site)
{
	object->site->users--;
	object->site = site;
	object->is_counted = true;
	site->users++;
	site->allocated.bytes += object->weight.bytes;
	site->allocated.objects += object->weight.objects;
	change_live(heap, site, object->weight, object->since);
}

void object_age(struct heap *heap, struct object *object, int64_t time)
{
	if (time <= object->since)
		return;
	object->site->lifetime +=
		(double)object->weight.objects * (double)(time - object->since) / MILLISECOND;
	object->since = time;
	sites_note_change(&heap->sites, object->site, time);
}

void object_resize(struct heap *heap, struct object *object, int64_t bytes, int64_t time)
{
	int64_t growth = bytes - object->weight.bytes;

	object->weight.bytes = bytes;
	object->site->allocated.bytes += growth > 0 ? growth : 0;
	change_live(heap, object->site, (struct amount){ .bytes = growth }, time);
}

void object_end(struct heap *heap, struct object *object, int64_t time)
{
	object_age(heap, object, time);
	change_live(heap, object->site,
		    (struct amount){ -object->weight.bytes, -object->weight.objects }, time);
	object->site->users--;
	free(object);
}
