#include "collector/runtimes/generated/listing.h"

#include <string.h>

void listing_feed(struct listing *listing, const void *bytes, size_t size)
{
	if (!size)
		return;
	vec_reserve(&listing->rest, size);
	memcpy(listing->rest.items + listing->rest.count, bytes, size);
	listing->rest.count += size;
	size_t taken = listing->parse(listing, listing->rest.items, listing->rest.count);

	listing->rest.count -= taken;
	if (!listing->rest.count)
		vec_free(&listing->rest);
	else if (taken)
		memmove(listing->rest.items, listing->rest.items + taken, listing->rest.count);
}

void listing_reset(struct listing *listing)
{
	vec_free(&listing->rest);
	vec_free(&listing->dump.lines);
	free(listing->dump.file);
	*listing = (struct listing){ .parse = listing->parse,
				     .map = listing->map,
				     .clock_offset = listing->clock_offset };
}
