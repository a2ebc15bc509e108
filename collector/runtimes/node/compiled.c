#include "collector/runtimes/node/compiled.h"

#include "collector/arch/runtimes/host/abi.h"
#include "collector/runtimes/generated/advice.h"

#include <xxhash.h>

// Beyond either of these the cache starts again.
#define KNOWN_MAX 200000
#define COPIED_MAX (64u << 20)

#define SEARCH_PAGES 1024
#define CHUNK_PAGES (CHUNK_BYTES / PAGE_BYTES) // V8 fills each from its start.
#define BARE_FOR SECOND
#define BASELINE_PROLOGUE_MAX 64

// Nothing outside V8 lists its code, so this looks back for the header before it.
static bool search(struct compiled *compiled, struct v8 *v8, uint64_t address, struct v8_code *code)
{
	uint64_t first = address / PAGE_BYTES, back = 0, unsure = CHUNK_PAGES;
	bool is_readable = true;

	if (v8->memory.epoch - compiled->bare_since > BARE_FOR) {
		table_free(&compiled->bare_pages);
		compiled->bare_since = v8->memory.epoch;
	}
	for (uint64_t end = address; is_readable && back < SEARCH_PAGES; back++) {
		if (table_get(&compiled->bare_pages, first - back)) {
			unsure = 0;
			break;
		}
		if (code_find_in_page(v8, end, code, &is_readable)) {
			if (address - code->start < code->size)
				return true;
			break;
		}
		end = (first - back) * PAGE_BYTES - 1;
	}
	for (uint64_t i = 0; i + unsure < back; i++)
		table_put(&compiled->bare_pages, first - i, true);
	return false;
}

static void free_copies(struct known_code *known)
{
	free(known->instructions);
	origins_free(&known->origins);
}

static bool read_copies(struct functions *functions, struct v8 *v8, struct known_code *known)
{
	const struct v8_code *code = &known->code;

	if (!code->size || code->size > CODE_PIECE_MAX)
		return false;
	known->is_lasting = functions_is_lasting(functions, v8, code->shared);
	known->instructions = xreallocarray(NULL, code->size, 1);
	return process_read_memory(v8->memory.process, code->start, known->instructions,
				   code->size) == code->size &&
	       (code->kind != CODE_OPTIMISED || origins_read(&known->origins, functions, v8, code));
}

static struct known_code *keep(struct compiled *compiled, struct known_code *found)
{
	const struct v8_code *code = &found->code;
	struct known_code *known =
		table_get_or_create(&compiled->known, code->start, sizeof(*known));

	free_copies(known);
	*known = *found;
	known->serial = ++compiled->serial;
	code_map_add(compiled->map,
		     &(struct code_piece){ .address = code->start, .size = code->size });
	code_map_advance(compiled->map, INT64_MAX);
	table_put(&compiled->chunks, code->start / CHUNK_BYTES, true);
	compiled->copied += code->size + known->origins.positions_size +
			    sizeof(struct inlined_call) * known->origins.calls.count;
	return known;
}

// Reads what is at the address now. `known` is what was there before, or NULL.
static struct known_code *look(struct compiled *compiled, struct functions *functions,
			       struct v8 *v8, uint64_t address, struct known_code *known)
{
	struct known_code found = { 0 };

	if (!(known && code_read(v8, known->code.start, &found.code) &&
	      address - found.code.start < found.code.size) &&
	    !search(compiled, v8, address, &found.code))
		return known;
	struct v8_heap *heap = sighting_begin(v8, found.code.start);

	// That may have found a new phase.
	if (!code_read(v8, found.code.start, &found.code) ||
	    address - found.code.start >= found.code.size)
		return known;
	bool is_same = known && found.code.identity == known->code.identity;

	// What is left of dead code may lead to other functions, so one such reading is not enough.
	if (is_same && !known->is_incomplete && !sighting_is_empty(&known->seen)) {
		if (sighting_end(v8, heap, &known->seen))
			known->code = found.code;
		return known;
	}
	if (read_copies(functions, v8, &found)) {
		if (is_same && origins_are_equal(&found.origins, &known->origins))
			found.seen = known->seen;
		if (sighting_end(v8, heap, &found.seen))
			return keep(compiled, &found);
	}
	free_copies(&found);
	return known;
}

// Baseline code only leads to its bytecode, whose owner needs a proof of its own.
static bool fits_frame(struct v8 *v8, const struct known_code *known,
		       const struct bytecode_frame *frame)
{
	const struct v8_code *code = &known->code;

	if (code->kind == CODE_BASELINE)
		return frame->bytecode == code->details;
	return known->is_lasting && is_object(frame->closure) &&
	       (frame->closure == known->closure ||
		(known->seen.read_at == v8->memory.epoch &&
		 object_field(v8, frame->closure, AT_CLOSURE_SHARED) == code->shared));
}

static bool needs_look(struct v8 *v8, struct known_code *known, const struct bytecode_frame *frame)
{
	if (sighting_covers(v8, &known->seen))
		return known->is_incomplete && known->seen.read_at != v8->memory.epoch;
	return known->named_at != v8->sample.time && !sighting_is_fresh(v8, &known->seen) &&
	       !(known->seen.read_at >= v8->sample.time && frame && fits_frame(v8, known, frame));
}

struct known_code *compiled_find(struct compiled *compiled, struct functions *functions,
				 struct v8 *v8, uint64_t address,
				 const struct bytecode_frame *frame)
{
	if (compiled->known.count + compiled->sites.count > KNOWN_MAX ||
	    compiled->copied > COPIED_MAX)
		compiled_forget(compiled);
	compiled->map = compiled->map ?: code_map_create();
	const struct code_piece *piece = code_map_find(compiled->map, address);
	struct known_code *known =
		piece ? table_get_pointer(&compiled->known, piece->address) : NULL;

	if (!known || needs_look(v8, known, frame))
		known = look(compiled, functions, v8, address, known);
	if (!known ||
	    !(sighting_covers(v8, &known->seen) || known->named_at == v8->sample.time ||
	      sighting_outlasts_heap(v8, &known->seen) || (frame && fits_frame(v8, known, frame))))
		return NULL;
	if (frame) {
		known->closure = frame->closure;
		known->named_at = v8->sample.time;
	}
	return known;
}

bool compiled_is_in_heap(const struct compiled *compiled, uint64_t address)
{
	return table_get(&compiled->chunks, address / CHUNK_BYTES);
}

// V8 makes a frame record before every call, but baseline code may have a builtin make its own.
static void advise_on_caller(struct advice *advice, const struct v8_code *code, uint64_t pc)
{
	advice->rules[0] = advice->rules[1] = frame_pointer_rule(8);
	if (!V8_BASELINE_MAKES_RECORD && code->kind == CODE_BASELINE &&
	    pc - code->start < BASELINE_PROLOGUE_MAX)
		advice->rules[0] = entry_rule(8);
}

const struct compiled_site *compiled_site(struct compiled *compiled, struct known_code *known,
					  uint64_t pc, bool is_return)
{
	const struct v8_code *code = &known->code;
	uint64_t place = pc << 1 | is_return, frames[INLINED_MAX];
	uint64_t key = XXH3_64bits_withSeed(&place, sizeof(place), known->serial);
	struct compiled_site *site = table_get_pointer(&compiled->sites, key);
	size_t count = 0;

	if (site)
		return site;
	if (code->kind == CODE_OPTIMISED &&
	    !(count = origins_frames(&known->origins, (uint32_t)(pc - is_return - code->start),
				     frames))) {
		known->is_incomplete = true;
		return NULL;
	}
	struct code_piece piece = { .address = code->start,
				    .size = code->size,
				    .bytes = known->instructions };

	site = xcalloc(1, sizeof(*site) + sizeof(*frames) * count);
	site->count = (uint32_t)count;
	memcpy(site->frames, frames, sizeof(*frames) * count);
	site->advice = advice_from_code(NULL, &piece, pc, is_return);
	if (is_return)
		advise_on_caller(&site->advice, code, pc);
	table_put_pointer(&compiled->sites, key, site);
	return site;
}

void compiled_forget(struct compiled *compiled)
{
	code_map_release(compiled->map);
	compiled->map = NULL;
	compiled->copied = 0;
	table_each(slot, &compiled->known)
		free_copies(slot->pointer);
	table_free_with_values(&compiled->known);
	table_free_with_values(&compiled->sites);
	table_free(&compiled->chunks);
	table_free(&compiled->bare_pages);
}
