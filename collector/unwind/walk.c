#include "collector/unwind/walk.h"

#include "collector/unwind/evidence.h"

enum {
	MAX_EFFORT = 1 << 17, // For one stack: a word looked at costs 1.
	STEP_EFFORT = 4,
	MAX_NESTING = 6,
	STUB_WORDS = 4,       // The largest frame expected of code with no frame pointer.
	CONVINCING_STEPS = 8, // For a guess whose root lies beyond the copy.
	MAX_FRAME_SIZE = 8 << 20,
};

// A hunt for one frame's return address among the words of the stack.
struct search {
	const struct site *site;
	const struct position *position;
	struct rule rule;
	uint64_t first, end; // The slots to look at.
	bool may_be_stale;   // The frame holds space that old frames may still show through.
};

enum verdict {
	VERDICT_GOOD,
	VERDICT_FALSE,
	VERDICT_BROKEN
};

static uint64_t sp_of(const struct position *position)
{
	return position->registers.values[REGISTER_SP];
}

static enum link link_to(const struct walk *walk, const struct position *caller,
			 const struct site *callee, struct site *site)
{
	if (!site_find(walk->space, caller, site))
		return LINK_FALSE;
	return caller->is_return ? evidence_link(site, callee) : LINK_POSSIBLE;
}

// Follows a guessed caller to the root. A chain of dead frames gets there too, by joining the live
// ones at the very return address that is sought: so each call must lead to the frame below it, and
// no call further up may be a better fit for the frame that the search began with.
static enum verdict try_caller(struct walk *walk, const struct search *search,
			       struct position position, struct site site, enum link first)
{
	for (unsigned steps = 0; walk->effort < MAX_EFFORT; steps++) {
		enum step result = walk_up(walk, &site, &position);
		struct site callee = site;

		walk->effort += STEP_EFFORT;
		if (result == STEP_ROOT ||
		    (result == STEP_OUT_OF_COPY && steps >= CONVINCING_STEPS))
			return VERDICT_GOOD;
		if (result != STEP_TAKEN)
			return VERDICT_BROKEN;
		enum link link = link_to(walk, &position, &callee, &site);

		if (!site.mapping)
			return VERDICT_BROKEN;
		if (link == LINK_FALSE)
			return VERDICT_FALSE;
		if (search->may_be_stale && position.is_return &&
		    (link != LINK_PROVEN || first != LINK_PROVEN) &&
		    evidence_link(&site, search->site) == LINK_PROVEN)
			return VERDICT_FALSE;
	}
	return VERDICT_BROKEN;
}

// The caller's position if the return address is in `slot`.
static bool caller_at(const struct walk *walk, const struct search *search, uint64_t slot,
		      struct position *caller)
{
	uint64_t frame = slot + word_size(walk->stack);
	struct rule rule = search->rule;

	*caller = *search->position;
	if (rule.kind == RULE_FROM_FP) {
		register_set(&caller->registers, REGISTER_FP, frame - rule.offset);
	} else {
		rule = (struct rule){ .kind = RULE_FROM_SP,
				      .offset = (uint32_t)(frame - sp_of(caller)) & RULE_MAX_OFFSET,
				      .saved = slot == sp_of(caller) ? 0 : SLOTS_ALL_UNKNOWN };
	}
	return step(walk->stack, NULL, rule, caller) == STEP_TAKEN;
}

static bool find_caller(struct walk *walk, const struct search *search, struct position *caller)
{
	enum link needed = LINK_POSSIBLE;
	struct site site;
	uint64_t word;

	for (uint64_t slot = search->first; slot < search->end && walk->effort++ < MAX_EFFORT &&
					    stack_read(walk->stack, slot, &word);
	     slot += word_size(walk->stack)) {
		if (!address_space_mapping(walk->space, word - 1) ||
		    !caller_at(walk, search, slot, caller))
			continue;
		enum link link = link_to(walk, caller, search->site, &site);

		// Any pointer into code that we cannot read looks like a return address.
		if (link < needed ||
		    (!site.mapping->rules->elf && search->rule.kind != RULE_FROM_FP))
			continue;
		enum verdict verdict = try_caller(walk, search, *caller, site, link);

		if (verdict == VERDICT_GOOD)
			return true;
		// That may be the true caller under a broken stack. The indirect call near every
		// root would then fit too, and hide the frames between.
		if (verdict == VERDICT_BROKEN && link == LINK_PROVEN)
			needed = LINK_PROVEN;
	}
	return false;
}

static bool run_search(struct walk *walk, const struct search *search, struct position *position)
{
	struct position caller;

	if (walk->nesting == MAX_NESTING)
		return false;
	walk->nesting++;
	bool is_found = find_caller(walk, search, &caller);

	walk->nesting--;
	if (is_found)
		*position = caller;
	return is_found;
}

static bool search_frame(struct walk *walk, const struct site *site, struct rule rule,
			 struct position *position)
{
	struct search search = { .site = site,
				 .position = position,
				 .rule = rule,
				 .first = sp_of(position),
				 .end = sp_of(position) + MAX_FRAME_SIZE,
				 .may_be_stale = true };

	if (rule.kind == RULE_FROM_FP) {
		struct frame_shape shape = evidence_frame_shape(site);

		search.first += (shape.min_size & ~7u) + rule.offset - word_size(walk->stack);
		search.may_be_stale = shape.varies;
	}
	return run_search(walk, &search, position);
}

// Looks only at the top few words, and only below a frame record.
static bool search_stub(struct walk *walk, const struct site *site, struct position *position)
{
	struct search search = { .site = site,
				 .position = position,
				 .first = sp_of(position),
				 .end = sp_of(position) + STUB_WORDS * word_size(walk->stack) };
	uint64_t fp = position->registers.values[REGISTER_FP];

	// With fp equal to sp, a record was either just made or is not one, as in i386's vDSO.
	if (position->registers.known & BIT(REGISTER_FP) && fp > search.first && fp < search.end)
		search.end = fp;
	return run_search(walk, &search, position);
}

// Takes a step that no table vouches for, if the call that it leads to fits well enough.
static enum step checked_step(struct walk *walk, const struct site *site, struct rule rule,
			      enum link needed, struct position *position)
{
	struct position caller = *position;
	enum step result = step(walk->stack, NULL, rule, &caller);
	struct site caller_site;

	if (result != STEP_TAKEN)
		return result;
	if (link_to(walk, &caller, site, &caller_site) < needed)
		return caller_site.mapping ? STEP_STUCK : STEP_UNMAPPED;
	*position = caller;
	return STEP_TAKEN;
}

static enum step walk_opaque_code(struct walk *walk, const struct site *site,
				  struct position *position)
{
	struct rule by_pointer = frame_pointer_rule(word_size(walk->stack));

	// An interrupted function may not have made its frame, and then fp is its caller's.
	if (!site->is_return && search_stub(walk, site, position))
		return STEP_TAKEN;
	enum step result = checked_step(walk, site, by_pointer, LINK_UNLIKELY, position);

	if (result == STEP_TAKEN || (site->is_return && search_stub(walk, site, position)) ||
	    (result == STEP_NEEDS_REGISTER && search_frame(walk, site, by_pointer, position)))
		return STEP_TAKEN;
	return result;
}

static enum step walk_code_without_table(struct walk *walk, const struct site *site,
					 struct rule rule, struct position *position)
{
	struct rule by_pointer = frame_pointer_rule(word_size(walk->stack));
	struct rule anywhere = { .kind = RULE_UNKNOWN };
	enum step result = checked_step(walk, site, rule, LINK_UNLIKELY, position);

	if (result == STEP_TAKEN || result == STEP_OUT_OF_COPY)
		return result;
	if (result == STEP_NEEDS_REGISTER)
		return search_frame(walk, site, rule, position) ? STEP_TAKEN : STEP_STUCK;
	if (checked_step(walk, site, by_pointer, LINK_PROVEN, position) == STEP_TAKEN ||
	    search_frame(walk, site, anywhere, position))
		return STEP_TAKEN;
	return checked_step(walk, site, by_pointer, LINK_POSSIBLE, position) == STEP_TAKEN
		       ? STEP_TAKEN
		       : STEP_STUCK;
}

enum step walk_up(struct walk *walk, const struct site *site, struct position *position)
{
	struct rule rule = site_rule(site);

	if (!site->mapping->rules->elf)
		return walk_opaque_code(walk, site, position);
	if (rule.is_guess || rule.kind == RULE_UNKNOWN)
		return walk_code_without_table(walk, site, rule, position);
	enum step result = step(walk->stack, site->mapping->rules, rule, position);

	if (result == STEP_NEEDS_REGISTER)
		return search_frame(walk, site, rule, position) ? STEP_TAKEN : STEP_STUCK;
	// Coroutine libraries start a function that never returns on top of a zero.
	if (result == STEP_TAKEN && position->is_return && !position->registers.values[REGISTER_PC])
		return evidence_never_returns(site) ? STEP_ROOT : STEP_STUCK;
	return result;
}
