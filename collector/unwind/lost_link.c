// The caller has saved its own return address, and the call before that address names the caller.
// That is believed if the function has a call of the callee, and saves its return address there.
#include "collector/unwind/lost_link.h"

enum {
	MAX_FRAME_SIZE = 64 << 10,
	MAX_CANDIDATES = 64,
	POINTER_REACH = 4 << 10,
	STARTER_FRAMES = 3, // Above main.
};

struct lost_link {
	struct walk *walk;
	walk_step *walk_up;
	const struct code_site *callee;
	const struct position *position;
	uint64_t slot; // Which may hold the caller's return address.
};

static bool site_in_slot(const struct walk *walk, uint64_t slot, bool is_return,
			 struct code_site *site)
{
	struct position position = { .is_return = is_return };
	uint64_t value = 0;

	stack_read(walk->stack, slot, &value);
	register_set(&position.registers, REGISTER_PC, plain_return_address(value));
	return site_find(walk->space, &position, site) && site->mapping->rules->elf;
}

static bool try_function(const struct lost_link *lost, const struct code_site *entry,
			 struct lost_caller *found)
{
	struct position caller = *lost->position;
	const struct walk *walk = lost->walk;
	struct code_site call;
	bool has_more;

	if (!call_check_inner_call(entry, lost->callee, &call, &has_more))
		return false;
	struct rule rule = site_rule(&call);
	uint64_t base = lost->slot + rule_return_slot(rule) * word_size(walk->stack) - rule.offset;

	if (rule.kind == RULE_FROM_FP) {
		struct frame_shape shape = call_check_frame_shape(&call);
		uint64_t least = position_sp(&caller) + shape.min_size;

		if (shape.varies ? base < least : base != least)
			return false;
		// Under alloca the slot may be of an earlier call, which only a search can tell.
		if (!shape.varies)
			register_set(&caller.registers, REGISTER_FP, base);
	} else if (rule.kind != RULE_FROM_SP || base != position_sp(&caller)) {
		return false;
	}
	register_set(&caller.registers, REGISTER_PC, call.mapping->bias + call.offset + 1);
	*found = (struct lost_caller){ caller,
				       call,
				       has_more,
				       { entry->mapping->binary,
					 call_check_start(&call) ?: entry->offset } };
	return true;
}

// Any slot would fit such a function, so a pointer to it is too little to go by.
static bool grows(const struct code_site *entry)
{
	struct frame_shape shape = call_check_frame_shape(entry);

	return shape.varies && !shape.lacks_fp;
}

// Whether only the code that starts a program or a thread is above it.
static bool is_outermost(const struct lost_link *lost, const struct lost_caller *caller)
{
	struct position position = caller->position;
	struct code_site site = caller->call;
	const struct binary *starter = NULL;

	for (int above = 0; above <= STARTER_FRAMES; above++) {
		enum step result = lost->walk_up(lost->walk, &site, &position);

		if (result != STEP_TAKEN)
			return result == STEP_ROOT;
		if (!site_find(lost->walk->space, &position, &site) ||
		    call_check_function(&site) == call_check_function(&caller->call) ||
		    (above == 1 && site.mapping->binary != starter))
			return false;
		starter = site.mapping->binary;
	}
	return false;
}

// Whoever calls main or a thread's function keeps a pointer to it close by. Elsewhere, a pointer
// may just as well be to a function that is not running.
static bool try_pointers(const struct lost_link *lost, struct lost_caller *found)
{
	size_t word = word_size(lost->walk->stack);
	struct code_site entry;

	for (uint64_t at = lost->slot + word; at < lost->slot + POINTER_REACH; at += word)
		if (site_in_slot(lost->walk, at, false, &entry) &&
		    call_check_start(&entry) == entry.offset && !grows(&entry) &&
		    try_function(lost, &entry, found) && is_outermost(lost, found))
			return true;
	return false;
}

bool lost_link_target(const struct walk *walk, const struct code_site *callee, uint64_t slot,
		      struct code_site *entry)
{
	struct code_site site;

	return site_in_slot(walk, slot, true, &site) &&
	       call_check_target(walk->space, &site, callee, entry);
}

bool lost_link_recover(struct walk *walk, walk_step *walk_up, const struct code_site *callee,
		       const struct position *position, struct lost_caller *found)
{
	struct lost_link lost = { walk, walk_up, callee, position, position_sp(position) };
	uint64_t end = lost.slot + MAX_FRAME_SIZE, unused;
	struct code_site site, entry;

	for (int tried = 0; tried < MAX_CANDIDATES && lost.slot < end &&
			    stack_read(walk->stack, lost.slot, &unused);
	     lost.slot += word_size(walk->stack)) {
		if (!site_in_slot(walk, lost.slot, true, &site) || !site_rule(&site).is_believable)
			continue;
		tried++;
		if (call_check_target(walk->space, &site, callee, &entry)
			    ? try_function(&lost, &entry, found)
			    : try_pointers(&lost, found))
			return true;
	}
	return false;
}
