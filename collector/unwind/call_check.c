#include "collector/unwind/call_check.h"

#include "collector/binary/linkage.h"

#include <xxhash.h>

enum {
	MAX_FACTS = 80000,
	MAX_FUNCTION_SIZE = 64 << 10,
	MAX_CALLS = 256,
	MAX_SLIDE = 1 << 10,
};
enum question {
	QUESTION_LINK,
	QUESTION_ENTRY_LINK,
	QUESTION_FUNCTION,
	QUESTION_SHAPE,
	QUESTION_RULE,
	QUESTION_RETURN,
	QUESTION_TARGET,
	QUESTION_INNER_CALL,
	QUESTION_START,
};

struct function {
	struct rules *rules;
	struct code code;
	uint64_t address;
	bool has_entry;
	uint64_t start, end; // Of its unwind entry, or else of the gap between two.
};

static bool function_at(struct rules *rules, uint64_t address, struct function *function)
{
	struct frame_entry entry;

	*function = (struct function){ .rules = rules, .code.elf = rules->elf, .address = address };
	function->has_entry = frame_index_find(rules_index(rules), address, &entry);
	function->start = entry.start;
	function->end = entry.end;
	return function->has_entry;
}

static bool function_of(const struct code_site *site, struct function *function)
{
	struct rules *rules = site->mapping->rules;
	uint64_t address;

	if (!rules->elf || !elf_address_of(rules->elf, site->offset, &address))
		return false;
	function_at(rules, address, function);
	return true;
}

static uint64_t key_of(enum question question, const struct code_site *site,
		       const struct code_site *other)
{
	uint64_t parts[] = { question, rule_key(site->offset, site->is_return), other->offset,
			     binary_serial(other->mapping->binary) };

	return XXH3_64bits(parts, sizeof(parts));
}

static uint64_t remember(const struct code_site *site, uint64_t key, uint64_t answer)
{
	struct table *facts = &site->mapping->rules->facts;

	if (facts->count >= MAX_FACTS)
		table_clear(facts);
	table_put(facts, key, answer);
	return answer;
}

// `callee` is NULL when its code cannot be read.
static enum call_link link_from_entry(struct rules *rules, uint64_t entry,
				      const struct function *callee, uint64_t *slot)
{
	bool is_here = callee && callee->rules == rules;
	uint64_t start = 0, end = 0;
	struct function target;

	if (is_here) {
		start = callee->has_entry ? callee->start : callee->address;
		end = callee->has_entry ? callee->end : callee->address + 1;
	}
	function_at(rules, entry, &target);
	struct reach reach = trace_reach(&target.code, entry, target.end, start, end);

	if (reach.is_reached)
		return LINK_PROVEN;
	*slot = reach.slot;
	if (reach.may_leave)
		return LINK_POSSIBLE;
	if (!reach.has_switch)
		return LINK_FALSE;
	// The cases of a switch were not followed: the callee may be one, or be jumped to from one.
	return is_here && !callee->has_entry && callee->address - entry < MAX_FUNCTION_SIZE
		       ? LINK_POSSIBLE
		       : LINK_UNLIKELY;
}

static enum call_link link_through_slot(const struct elf *elf, uint64_t slot,
					const struct function *callee)
{
	struct import import;
	Elf64_Sym symbol;

	if (!callee || !linkage_find_import(elf, slot, &import) || !import.name[0])
		return LINK_POSSIBLE;
	if (!linkage_find_export(callee->rules->elf, import.name, &symbol))
		return LINK_UNLIKELY;
	if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
		return LINK_POSSIBLE;
	enum call_link link = link_from_entry(callee->rules, symbol.st_value, callee, &slot);

	return link == LINK_FALSE ? LINK_UNLIKELY : link; // It may have been another version.
}

static enum call_link judge(const struct code_site *caller, const struct code_site *callee_site)
{
	struct function own, other;
	const struct function *callee = function_of(callee_site, &other) ? &other : NULL;
	struct instruction call;
	enum call_link link = LINK_POSSIBLE;

	if (!function_of(caller, &own) || !code_call_before(&own.code, own.address + 1, &call))
		return LINK_POSSIBLE;
	uint64_t slot = call.effect == EFFECT_CALL_INDIRECT ? call.target : 0;

	if (call.effect == EFFECT_CALL)
		link = link_from_entry(own.rules, call.target, callee, &slot);
	return slot ? link_through_slot(own.rules->elf, slot, callee) : link;
}

enum call_link call_check_link(const struct code_site *caller, const struct code_site *callee)
{
	struct rule rule = site_rule(caller);

	if (!rule.is_believable)
		return LINK_FALSE;
	if (rule.is_planted || !caller->mapping->rules->elf)
		return LINK_POSSIBLE;
	uint64_t key = key_of(QUESTION_LINK, caller, callee);
	uint64_t answer = table_get(&caller->mapping->rules->facts, key);

	return (enum call_link)(answer ? answer : remember(caller, key, judge(caller, callee)));
}

enum call_link call_check_entry_link(const struct code_site *entry,
				     const struct code_site *callee_site)
{
	uint64_t key = key_of(QUESTION_ENTRY_LINK, entry, callee_site), slot = 0;
	uint64_t answer = table_get(&entry->mapping->rules->facts, key);
	struct function own, other;

	if (answer || !function_of(entry, &own))
		return answer ? (enum call_link)answer : LINK_FALSE;
	const struct function *callee = function_of(callee_site, &other) ? &other : NULL;
	enum call_link link = link_from_entry(own.rules, own.address, callee, &slot);

	return (enum call_link)remember(
		entry, key, slot ? link_through_slot(own.rules->elf, slot, callee) : link);
}

uint64_t call_check_function(const struct code_site *site)
{
	uint64_t key = key_of(QUESTION_FUNCTION, site, site);
	uint64_t answer = table_get(&site->mapping->rules->facts, key);
	struct function function;

	if (answer)
		return answer;
	uint64_t start =
		function_of(site, &function) && function.has_entry ? function.start : site->offset;

	return remember(site, key,
			(uint64_t)binary_serial(site->mapping->binary) << 32 | (uint32_t)start);
}

struct frame_shape call_check_frame_shape(const struct code_site *site)
{
	uint64_t key = key_of(QUESTION_SHAPE, site, site);
	uint64_t answer = table_get(&site->mapping->rules->facts, key);
	struct frame_shape shape = { .varies = true };
	struct function function;

	if (answer)
		return (struct frame_shape){ (uint32_t)(answer >> 3), answer & 2, answer & 4 };
	if (function_of(site, &function) && function.has_entry)
		shape = trace_frame_shape(&function.code, function.start, function.end,
					  function.address);
	remember(site, key,
		 (uint64_t)shape.min_size << 3 | (uint64_t)shape.lacks_fp << 2 |
			 (uint64_t)shape.varies << 1 | 1);
	return shape;
}

struct rule call_check_traced_rule(const struct code_site *site)
{
	uint64_t key = key_of(QUESTION_RULE, site, site);
	uint64_t answer = table_get(&site->mapping->rules->facts, key);
	struct rule rule = { .kind = RULE_UNKNOWN };
	struct function function;

	if (answer)
		return rule_from_bits(answer);
	if (function_of(site, &function))
		rule = trace_to_return(&function.code, function.address + site->is_return,
				       site->is_return, function.end);
	remember(site, key, rule_bits(rule));
	return rule;
}

bool call_check_never_returns(const struct code_site *site)
{
	enum {
		NO = 1,
		YES
	};
	uint64_t key = key_of(QUESTION_RETURN, site, site);
	uint64_t answer = table_get(&site->mapping->rules->facts, key);
	struct function function;

	if (answer)
		return answer == YES;
	bool never = function_of(site, &function) && function.has_entry &&
		     trace_never_returns(&function.code, function.start, function.end);

	return remember(site, key, never ? YES : NO) == YES;
}

// An answer of these two is a place in a file, or NO_PLACE.
#define NO_PLACE UINT64_C(1)
#define PLACE_OFFSET_BITS 36

static uint64_t place_in(const struct rules *rules, uint64_t address)
{
	uint64_t offset;

	return elf_offset_of(rules->elf, address, &offset) && !(offset >> PLACE_OFFSET_BITS)
		       ? ((uint64_t)binary_serial(rules->binary) + 1) << PLACE_OFFSET_BITS | offset
		       : NO_PLACE;
}

static bool is_mapped_at(const struct code_mapping *mapping, uint64_t place, struct code_site *site)
{
	*site = (struct code_site){ .mapping = mapping,
				    .offset = place & ((UINT64_C(1) << PLACE_OFFSET_BITS) - 1) };
	return ((uint64_t)binary_serial(mapping->binary) + 1) << PLACE_OFFSET_BITS ==
		       place - site->offset &&
	       site->offset + mapping->bias - mapping->start < mapping->size;
}

static const struct code_mapping *mapping_below(const struct address_space *space,
						const struct code_mapping *mapping)
{
	if (mapping && !mapping->start)
		return NULL;
	return address_space_last_before(space, mapping ? mapping->start - 1 : UINT64_MAX);
}

static uint64_t export_in(const struct code_mapping *mapping, const char *name)
{
	Elf64_Sym symbol;

	return mapping->rules->elf && linkage_find_export(mapping->rules->elf, name, &symbol)
		       ? place_in(mapping->rules, symbol.st_value)
		       : NO_PLACE;
}

static uint64_t find_target(const struct address_space *space, const struct code_site *caller,
			    const struct code_mapping *likely)
{
	struct function own, target;
	struct instruction call;
	struct import import;

	if (!function_of(caller, &own) || !code_call_before(&own.code, own.address + 1, &call))
		return NO_PLACE;
	uint64_t slot = call.target;

	if (call.effect == EFFECT_CALL) {
		function_at(own.rules, call.target, &target);
		slot = trace_reach(&target.code, call.target, target.end, 0, 0).slot;
		if (!slot)
			return place_in(own.rules, call.target);
	}
	if (!slot || !linkage_find_import(own.rules->elf, slot, &import) || !import.name[0])
		return NO_PLACE;
	uint64_t place = export_in(likely, import.name);

	for (const struct code_mapping *mapping = NULL;
	     place == NO_PLACE && (mapping = mapping_below(space, mapping));)
		place = export_in(mapping, import.name);
	return place;
}

bool call_check_target(const struct address_space *space, const struct code_site *caller,
		       const struct code_site *near, struct code_site *entry)
{
	uint64_t key = key_of(QUESTION_TARGET, caller, near);
	uint64_t place =
		table_get(&caller->mapping->rules->facts, key)
			?: remember(caller, key, find_target(space, caller, near->mapping));

	if (place == NO_PLACE)
		return false;
	if (is_mapped_at(caller->mapping, place, entry))
		return true;
	for (const struct code_mapping *mapping = NULL; (mapping = mapping_below(space, mapping));)
		if (is_mapped_at(mapping, place, entry))
			return true;
	return false;
}

uint64_t call_check_start(const struct code_site *site)
{
	uint64_t key = key_of(QUESTION_START, site, site);
	uint64_t answer = table_get(&site->mapping->rules->facts, key);
	struct function function;

	if (!answer)
		answer = remember(site, key,
				  function_of(site, &function) && function.has_entry
					  ? site->offset - (function.address - function.start) + 1
					  : 1);
	return answer - 1;
}

// Reading straight through also finds the cases of a switch, and tracing also follows tail calls.
static size_t list_calls(struct function *function, bool by_tracing, uint64_t *returns)
{
	struct instruction instruction;
	size_t count = 0;

	if (by_tracing)
		return trace_calls(&function->code, function->address, function->end, returns,
				   MAX_CALLS);
	for (uint64_t at = function->address;
	     function->has_entry && at < function->end && count < MAX_CALLS &&
	     at - function->address < MAX_FUNCTION_SIZE &&
	     code_decode(&function->code, at, &instruction);
	     at += instruction.length)
		if (instruction.effect == EFFECT_CALL || instruction.effect == EFFECT_CALL_INDIRECT)
			returns[count++] = at + instruction.length;
	return count;
}

// The first such call's offset, doubled, and plus one if there are more. NO_PLACE if there is none,
// or if a tail call leads to another function that has one too.
static uint64_t find_inner_call(const struct code_site *entry, const struct code_site *callee)
{
	struct code_site site = { .mapping = entry->mapping, .is_return = true };
	uint64_t returns[MAX_CALLS], found = NO_PLACE, start = 0;
	struct function function;

	if (!function_of(entry, &function))
		return NO_PLACE;
	for (int by_tracing = 0; by_tracing < 2; by_tracing++) {
		size_t count = list_calls(&function, by_tracing, returns);

		for (size_t i = 0; i < count; i++) {
			if (!elf_offset_of(function.rules->elf, returns[i] - 1, &site.offset) ||
			    call_check_link(&site, callee) != LINK_PROVEN)
				continue;
			if (found == NO_PLACE) {
				found = site.offset << 1 | (count == MAX_CALLS);
				start = call_check_start(&site);
			}
			if (call_check_start(&site) != start)
				return NO_PLACE;
			found |= found >> 1 != site.offset;
		}
	}
	return found;
}

bool call_check_inner_call(const struct code_site *entry, const struct code_site *callee,
			   struct code_site *call, bool *has_more)
{
	uint64_t key = key_of(QUESTION_INNER_CALL, entry, callee);
	uint64_t answer = table_get(&entry->mapping->rules->facts, key)
				  ?: remember(entry, key, find_inner_call(entry, callee));

	*call = (struct code_site){ entry->mapping, answer >> 1, .is_return = true };
	*has_more = answer & 1;
	return answer != NO_PLACE;
}

// Looks for the least size at which the caller's rule leads to a call that could have led to it.
static void slide_sp(const struct address_space *space, const struct raw_stack *stack,
		     const struct code_site *site, struct position *caller)
{
	uint64_t *sp = &caller->registers.values[REGISTER_SP];
	struct code_site next_site;

	for (uint64_t more = 0; more <= MAX_SLIDE; more += 2 * word_size(stack)) {
		struct position next = *caller;

		next.registers.values[REGISTER_SP] += more;
		if (step(stack, NULL, site_rule(site), &next) != STEP_TAKEN)
			return;
		if (call_check_for_caller(space, &next, site, &next_site) >= LINK_POSSIBLE) {
			*sp += more;
			return;
		}
	}
}

// Where a frame record need not be at the top of its frame, it does not tell the caller's stack
// pointer. The caller's own record does, since its rule says where in its frame that is.
void call_check_settle_sp(const struct address_space *space, const struct raw_stack *stack,
			  struct position *caller)
{
	uint64_t *sp = &caller->registers.values[REGISTER_SP];
	uint64_t fp = caller->registers.values[REGISTER_FP];
	struct code_site site;

	*sp += -*sp % (2 * word_size(stack));
	if (!site_find(space, caller, &site) || site_rule(&site).kind != RULE_FROM_SP)
		return;
	struct rule rule = site_rule(&site);
	uint64_t record = *sp + rule.offset - rule_slot(rule, 0) * word_size(stack);

	if (rule_slot(rule, 0) <= SLOT_UNKNOWN || call_check_frame_shape(&site).lacks_fp ||
	    !(caller->registers.known & REGISTER_BIT(REGISTER_FP)) ||
	    fp - record >= RULE_MAX_OFFSET)
		slide_sp(space, stack, &site, caller);
	else
		*sp += fp - record;
}
