#include "collector/unwind/walk.h"

#include "collector/unwind/landmarks.h"
#include "collector/unwind/lost_link.h"

enum {
	STUB_WORDS = 4, // The largest frame expected of code with no frame pointer.
	MAX_FRAME_SIZE = 8 << 20,
	MAX_FIRST_FRAME = 1 << 10,
};

static bool search_frame(struct walk *walk, const struct code_site *site, struct rule rule,
			 struct position *position)
{
	struct return_search search = { .walk_up = walk_up,
					.site = site,
					.position = position,
					.rule = rule,
					.first = position_sp(position),
					.end = position_sp(position) + MAX_FRAME_SIZE,
					.may_be_stale = true };

	if (rule.kind == RULE_FROM_FP) {
		struct frame_shape shape = call_check_frame_shape(site);

		search.first += (shape.min_size & ~7u) + rule.offset -
				rule_return_slot(rule) * word_size(walk->stack);
		search.may_be_stale = shape.varies;
	}
	return search_for_caller(walk, &search, position);
}

// Looks only at the top few words, and only below a frame record.
static bool search_stub(struct walk *walk, const struct code_site *site, struct position *position)
{
	struct return_search search = { .walk_up = walk_up,
					.site = site,
					.position = position,
					.first = position_sp(position),
					.end = position_sp(position) +
					       STUB_WORDS * word_size(walk->stack) };
	uint64_t fp = position->registers.values[REGISTER_FP];

	// With fp equal to sp, a record was either just made or is not one, as in a 32-bit vDSO.
	if (position->registers.known & REGISTER_BIT(REGISTER_FP) && fp > search.first &&
	    fp < search.end)
		search.end = fp;
	return search_for_caller(walk, &search, position);
}

// musl's entry point clears the link register and only jumps, so the first frame's record is empty.
// Just above that frame are the program's arguments: their count, and pointers that end with a
// zero.
static bool is_before_program(const struct raw_stack *stack, struct rule rule,
			      const struct position *caller)
{
	if (!HAS_LINK_REGISTER || caller->registers.values[REGISTER_PC] ||
	    caller->registers.values[REGISTER_FP])
		return false;
	uint64_t sp = position_sp(caller), count, first, end;
	size_t word = word_size(stack), doubt = rule_may_fall_short(rule) ? MAX_FIRST_FRAME : 0;

	for (uint64_t at = sp; at <= sp + doubt; at += 2 * word)
		if (stack_read(stack, at, &count) && count && count < MAX_FRAME_SIZE &&
		    stack_read(stack, at + word, &first) && first - at < MAX_FRAME_SIZE &&
		    stack_read(stack, at + (count + 1) * word, &end) && !end)
			return true;
	return false;
}

// Takes a step that no table vouches for, if the call that it leads to fits well enough.
static enum step checked_step(struct walk *walk, const struct code_site *site, struct rule rule,
			      enum call_link needed, struct position *position)
{
	struct position caller = *position;
	enum step result = step_by_guess(walk->space, walk->stack, rule, &caller);
	struct code_site caller_site;

	if (result != STEP_TAKEN)
		return result;
	if (is_before_program(walk->stack, rule, &caller))
		return STEP_ROOT;
	if (call_check_for_caller(walk->space, &caller, site, &caller_site) < needed)
		return caller_site.mapping ? STEP_STUCK : STEP_UNMAPPED;
	*position = caller;
	return STEP_TAKEN;
}

// For code that does not tell whether it has made a frame. If it has, the link register is stale,
// or the same as in the frame's record.
static bool follow_link(struct walk *walk, const struct code_site *site, enum call_link needed,
			struct position *position)
{
	const struct registers *registers = &position->registers;
	uint64_t link = plain_return_address(registers->values[REGISTER_RETURN_COLUMN]), saved;
	const struct code_mapping *mapping = address_space_mapping(walk->space, link - 1);
	size_t word = word_size(walk->stack);

	if (!position_has_link(position) || !mapping || !mapping->rules->elf)
		return false;
	if (registers->known & REGISTER_BIT(REGISTER_FP) &&
	    stack_read(walk->stack, registers->values[REGISTER_FP] + word, &saved) &&
	    plain_return_address(saved) == link)
		return false;
	return checked_step(walk, site, unsaved_return_rule(word), needed, position) == STEP_TAKEN;
}

// The caller's code does not bear out that it is the caller, as when it calls through a pointer or
// never returns. If its return address is where gcc puts it, the frames above can still be had.
static bool pass_lowest_record(struct walk *walk, const struct code_site *callee,
			       struct position *position)
{
	uint64_t sp = position_sp(position), word = word_size(walk->stack);
	struct code_site entry;

	for (uint64_t slot = sp; slot <= sp + word; slot += word) {
		struct return_search search = { .walk_up = walk_up,
						.site = &entry,
						.position = position,
						.first = slot,
						.end = slot + word };

		if (lost_link_target(walk, callee, slot, &entry) &&
		    search_for_caller(walk, &search, position))
			return true;
	}
	return false;
}

// For a blocked thread whose innermost function has left its return address in a register.
static enum step walk_without_link(struct walk *walk, const struct code_site *site,
				   struct rule rule, struct position *position)
{
	struct position above = *position;
	struct lost_caller caller;

	above.registers.values[REGISTER_SP] += rule.offset;
	above.is_return = true;
	if (!lost_link_recover(walk, walk_up, site, &above, &caller)) {
		caller = (struct lost_caller){ .position = above, .has_more = true };
		if (!pass_lowest_record(walk, site, &caller.position) &&
		    !search_frame(walk, site, (struct rule){ .kind = RULE_UNKNOWN },
				  &caller.position))
			return STEP_STUCK;
	} else if (caller.has_more && walk_up(walk, &caller.call, &caller.position) != STEP_TAKEN) {
		return STEP_STUCK;
	}
	walk->has_passed_frame = caller.has_more;
	walk->passed = caller.start;
	*position = caller.position;
	return STEP_TAKEN;
}

static bool lacks_only_link(struct rule rule, enum step result)
{
	return result == STEP_NEEDS_REGISTER && !rule_return_slot(rule) &&
	       (rule.kind == RULE_FROM_SP || rule.kind == RULE_CLONE);
}

static bool is_believable(const struct walk *walk, const struct position *caller)
{
	struct advice advice;
	struct code_site site;

	if (!site_find(walk->space, caller, &site))
		return false;
	if (site.mapping->rules->elf)
		return site_rule(&site).is_believable;
	return !guides_advise(walk->guide, caller, &advice) || !advice.follows_no_call;
}

static enum step follow_rule(const struct walk *walk, const struct advice *advice, struct rule rule,
			     struct position *position)
{
	uint64_t *sp, fp = position->registers.values[REGISTER_FP], saved;
	struct position caller = *position;

	if (rule.kind != RULE_FROM_SP && rule.kind != RULE_FROM_FP)
		return STEP_STUCK;
	enum step result = step_by_guess(walk->space, walk->stack, rule, &caller);

	if (result != STEP_TAKEN)
		return result;
	if (!is_believable(walk, &caller))
		return STEP_STUCK;
	sp = &caller.registers.values[REGISTER_SP];
	if (advice->saved_sp && stack_read(walk->stack, fp - advice->saved_sp, &saved) &&
	    saved - *sp < MAX_FRAME_SIZE)
		*sp = saved;
	*position = caller;
	return STEP_TAKEN;
}

static enum step follow_advice(const struct walk *walk, const struct advice *advice,
			       struct position *position)
{
	enum step result = STEP_STUCK;

	for (size_t i = 0; i < ARRAY_SIZE(advice->rules); i++) {
		enum step tried = follow_rule(walk, advice, advice->rules[i], position);

		if (tried == STEP_TAKEN)
			return tried;
		if (tried == STEP_OUT_OF_COPY && advice->rules[i].kind == RULE_FROM_SP)
			result = tried;
	}
	return result;
}

static enum step walk_opaque_code(struct walk *walk, const struct code_site *site,
				  struct position *position)
{
	struct rule by_pointer = frame_pointer_rule(word_size(walk->stack)), signal;

	if (site->is_return && landmark_on_stack(walk->stack, position_sp(position), &signal))
		return step(walk->stack, NULL, signal, position);
	struct advice advice;
	enum step guided = !walk->stack->is_32_bit && guides_advise(walk->guide, position, &advice)
				   ? follow_advice(walk, &advice, position)
				   : STEP_STUCK;

	if (guided != STEP_STUCK)
		return guided;
	// An interrupted function may not have made its frame, and then fp is its caller's.
	if (!site->is_return &&
	    (HAS_LINK_REGISTER ? follow_link(walk, site, LINK_POSSIBLE, position)
			       : search_stub(walk, site, position)))
		return STEP_TAKEN;
	enum step result = checked_step(walk, site, by_pointer, LINK_UNLIKELY, position);

	if (result == STEP_TAKEN || (site->is_return && search_stub(walk, site, position)) ||
	    (result == STEP_NEEDS_REGISTER && search_frame(walk, site, by_pointer, position)))
		return STEP_TAKEN;
	return result;
}

// Such code is full of tail calls, so checking calls says little, and costs much.
static enum step walk_leaf_among_frame_pointers(const struct walk *walk, struct rule traced,
						struct position *position)
{
	size_t word = word_size(walk->stack);

	return follow_advice(
		walk,
		&(struct advice){ .rules = { traced, entry_rule(word), frame_pointer_rule(word) } },
		position);
}

static enum step walk_code_without_table(struct walk *walk, const struct code_site *site,
					 struct rule rule, struct position *position)
{
	struct rule by_pointer = frame_pointer_rule(word_size(walk->stack));
	struct rule anywhere = { .kind = RULE_UNKNOWN };
	enum step result = checked_step(walk, site, rule, LINK_UNLIKELY, position);

	if (result == STEP_TAKEN || result == STEP_OUT_OF_COPY || result == STEP_ROOT)
		return result;
	if (lacks_only_link(rule, result))
		return walk_without_link(walk, site, rule, position);
	if (result == STEP_NEEDS_REGISTER)
		return search_frame(walk, site, rule, position) ? STEP_TAKEN : STEP_STUCK;
	// While a guess is being tested, a frame that is not where its code puts it speaks against
	// it.
	if (walk->nesting && rule.kind != RULE_UNKNOWN)
		return STEP_STUCK;
	// Where sp may be too low, a search would start among dead frames.
	result = checked_step(walk, site, by_pointer,
			      site->is_return && rule_may_fall_short(by_pointer) ? LINK_POSSIBLE
										 : LINK_PROVEN,
			      position);
	// An interrupted function may not have made its frame, and then the record is its caller's.
	if (result == STEP_ROOT && site->is_return)
		return result;
	if (result == STEP_TAKEN || follow_link(walk, site, LINK_PROVEN, position) ||
	    search_frame(walk, site, anywhere, position))
		return STEP_TAKEN;
	return checked_step(walk, site, by_pointer, LINK_POSSIBLE, position) == STEP_TAKEN
		       ? STEP_TAKEN
		       : STEP_STUCK;
}

// Not while a guess is being tested, where a frame that makes no sense speaks against the guess.
static bool overrule_table(struct walk *walk, const struct code_site *site,
			   struct position *position)
{
	return !walk->nesting && checked_step(walk, site, call_check_traced_rule(site),
					      LINK_POSSIBLE, position) == STEP_TAKEN;
}

// Tables of hand-written code are sometimes wrong, and then lead to something that no call pushed.
static enum step walk_by_table(struct walk *walk, const struct code_site *site, struct rule rule,
			       struct position *position)
{
	struct position caller = *position;
	enum step result = rule.is_generated
				   ? step_by_guess(walk->space, walk->stack, rule, &caller)
				   : step(walk->stack, site->mapping->rules, rule, &caller);
	struct code_site caller_site;

	if (lacks_only_link(rule, result))
		return walk_without_link(walk, site, rule, position);
	// A frame whose size depends on the length of the vector registers.
	if (result == STEP_NEEDS_REGISTER && rule.kind == RULE_ROW &&
	    follow_link(walk, site, LINK_PROVEN, position))
		return STEP_TAKEN;
	// A guess that rested on a search with so little to go by would always be borne out. And if
	// the return address is in a register, as in vfork, a search finds that of a caller.
	if (result == STEP_NEEDS_REGISTER && rule.kind == RULE_ROW &&
	    (walk->nesting ||
	     row_returns_by_register(site->mapping->rules->rows.items[rule.offset])))
		return STEP_STUCK;
	if (result == STEP_NEEDS_REGISTER)
		return search_frame(walk, site, rule, position) ? STEP_TAKEN : STEP_STUCK;
	if (result == STEP_STUCK &&
	    (rule.kind == RULE_ROW || (rule.kind == RULE_FROM_SP && !rule_return_slot(rule))) &&
	    overrule_table(walk, site, position))
		return STEP_TAKEN;
	if (result != STEP_TAKEN)
		return result;
	bool is_mapped = site_find(walk->space, &caller, &caller_site);

	if (caller.is_return && !(is_mapped && site_rule(&caller_site).is_believable)) {
		if (overrule_table(walk, site, position))
			return STEP_TAKEN;
		// Coroutine libraries start a function that never returns on top of a zero.
		if (!caller.registers.values[REGISTER_PC])
			return call_check_never_returns(site) ||
					       is_before_program(walk->stack, rule, &caller)
				       ? STEP_ROOT
				       : STEP_STUCK;
		if (is_mapped)
			return STEP_STUCK;
	}
	*position = caller;
	return STEP_TAKEN;
}

enum step walk_up(struct walk *walk, const struct code_site *site, struct position *position)
{
	struct rule rule = site_rule(site);

	if (!site->mapping->rules->elf)
		return walk_opaque_code(walk, site, position);
	if (!rule.is_guess && rule.kind != RULE_UNKNOWN)
		return walk_by_table(walk, site, rule, position);
	if (site->mapping->rules->keeps_frame_pointers)
		return walk_leaf_among_frame_pointers(walk, rule, position);
	return walk_code_without_table(walk, site, rule, position);
}
