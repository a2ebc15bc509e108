#include "collector/heap/sites.h"

#include "collector/api/api.h"
#include "collector/api/labels.h"

#include <xxhash.h>

static uint64_t hash_of(const struct site *like, const struct frame *frames)
{
	uint64_t hash = (uintptr_t)like->labels + like->type_origin;

	hash = XXH3_64bits_withSeed(frames, like->depth * sizeof(*frames), hash);
	hash = XXH3_64bits_withSeed(&like->identity, sizeof(like->identity), hash);
	return like->type ? XXH3_64bits_withSeed(like->type, strlen(like->type), hash) : hash;
}

struct site *sites_find(struct sites *sites, const struct site *like, const struct frame *frames)
{
	uint64_t hash = hash_of(like, frames);
	struct site *site = table_get_pointer(&sites->by_hash, hash);

	if (site)
		return site;
	site = xcalloc(1, sizeof(*site) + like->depth * sizeof(*frames));
	*site = (struct site){ .hash = hash,
			       .identity = like->identity,
			       .labels = labels_ref(like->labels),
			       .type = like->type ? xstrdup(like->type) : NULL,
			       .type_origin = like->type_origin,
			       .depth = like->depth };
	for (size_t i = 0; i < site->depth; i++)
		site->frames[i] = (struct frame){ binary_ref(frames[i].binary), frames[i].offset };
	sites->frames += site->depth;
	table_put_pointer(&sites->by_hash, hash, site);
	return site;
}

static void destroy_site(struct site *site)
{
	for (size_t i = 0; i < site->depth; i++)
		binary_unref(site->frames[i].binary);
	labels_unref(site->labels);
	free(site->type);
	free(site);
}

void sites_note_change(struct sites *sites, struct site *site, int64_t time)
{
	if (!site->is_changed)
		vec_push(&sites->changed, site);
	site->is_changed = true;
	site->changed_at = time > site->changed_at ? time : site->changed_at;
}

static void add_tally(struct site *site, struct output *output, enum measure measure,
		      int64_t weight)
{
	struct batch *batch = output->batch;

	if (!weight)
		return;
	if (site->batch_serial != output->batch_serial) {
		site->batch_serial = output->batch_serial;
		site->stack = batch_stack(batch, 0, site->frames, site->depth);
		site->batch_type = site->type ? batch_text(batch, site->type) : 0;
		site->batch_identity = (uint32_t)batch->identities.count;
		vec_push(&batch->identities, site->identity);
	}
	vec_push(&batch->tallies, (struct tally){ .time = site->changed_at,
						  .weight = weight,
						  .stack = site->stack,
						  .identity = site->batch_identity,
						  .labels = labels_in_batch(site->labels, output),
						  .type = site->batch_type,
						  .type_origin = site->type_origin,
						  .measures = 1u << measure });
}

void sites_tally(struct sites *sites, struct output *output)
{
	vec_each(each, &sites->changed) {
		struct site *site = *each;
		int64_t lifetime = site->lifetime < 0x1p62 ? (int64_t)site->lifetime : INT64_MAX;

		add_tally(site, output, MEASURE_ALLOC_SPACE, site->allocated.bytes);
		add_tally(site, output, MEASURE_ALLOC_OBJECTS, site->allocated.objects);
		add_tally(site, output, MEASURE_INUSE_SPACE,
			  site->live.bytes - site->stated_live.bytes);
		add_tally(site, output, MEASURE_INUSE_OBJECTS,
			  site->live.objects - site->stated_live.objects);
		if (api_afford(output, lifetime))
			add_tally(site, output, MEASURE_LIFETIME, lifetime);
		site->lifetime -= (double)lifetime;
		site->allocated = (struct amount){ 0 };
		site->stated_live = site->live;
		site->is_changed = false;
	}
	sites->changed.count = 0;
}

void sites_restate(struct sites *sites, int64_t time)
{
	table_each(slot, &sites->by_hash) {
		struct site *site = slot->pointer;

		site->stated_live = (struct amount){ 0 };
		if (site->users)
			sites_note_change(sites, site, time);
	}
}

static bool is_unused(const struct site *site, int64_t time)
{
	return !site->users && !site->is_changed && site->changed_at < time;
}

void sites_trim(struct sites *sites, int64_t time)
{
	VEC(struct site *) unused = { 0 };

	table_each(slot, &sites->by_hash) {
		struct site *site = slot->pointer;

		if (is_unused(site, time))
			vec_push(&unused, site);
		else if (site->usual && is_unused(site->usual, time))
			site->usual = NULL;
	}
	vec_each(site, &unused) {
		table_remove(&sites->by_hash, (*site)->hash);
		sites->frames -= (*site)->depth;
		destroy_site(*site);
	}
	vec_free(&unused);
}

void sites_free(struct sites *sites)
{
	table_each(slot, &sites->by_hash)
		destroy_site(slot->pointer);
	table_free(&sites->by_hash);
	vec_free(&sites->changed);
	sites->frames = 0;
}
