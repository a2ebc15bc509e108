#include "common/wire/ruby/stack.h"

#include <string.h>
#include <sys/param.h>

#define FRAME_KIND_MASK 0x7fff0001
#define FRAME_OF_C_METHOD 0x55550001
#define FRAME_OF_C_BLOCK 0x66660001
#define FRAME_OF_NOTHING 0x79990001
#define STACK_WORDS_MAX (UINT64_C(1) << 32)
#define OLD_AGE 4 // In eras, as are the next two. Ruby seldom frees what has lasted so long.
#define CHECK_GAP_GROWTH 16
#define CHECK_GAP_MAX 1000

struct control_frame {
	uint64_t pc, sp, code, self, environment;
};

static bool read_context(const struct ruby_reader *reader, uint64_t address,
			 struct ruby_context *context)
{
	return ruby_read(reader, address, context, sizeof(*context)) && context->stack &&
	       context->stack_words < STACK_WORDS_MAX &&
	       context->frame - context->stack < 8 * context->stack_words &&
	       (context->stack + 8 * context->stack_words - context->frame) %
			       reader->layout->frame_size ==
		       0;
}

bool ruby_is_context(const struct ruby_reader *reader, uint64_t address)
{
	struct ruby_context context;

	return read_context(reader, address, &context) &&
	       ruby_read_word(reader, context.thread + reader->layout->thread_context) == address;
}

// For bytes that lie within the context's stack.
static bool read_stack(const struct ruby_reader *reader, uint64_t address, void *bytes, size_t size)
{
	return reader->is_in_hook ? memcpy(bytes, (const void *)address, size) != NULL
				  : ruby_read(reader, address, bytes, size);
}

// Most environments lie on the stack, each just below its callee's, so one read serves many.
static bool read_environment(const struct ruby_reader *reader, const struct ruby_context *context,
			     struct ruby_stack *stack, uint64_t address,
			     struct ruby_environment *found)
{
	uint64_t end = address + 8, start = end - sizeof(*found);

	if (start < context->stack || start > end || end > context->frame)
		return ruby_read(reader, start, found, sizeof(*found));
	if (reader->is_in_hook)
		return read_stack(reader, start, found, sizeof(*found));
	if (start < stack->window_start || end > stack->window_end) {
		size_t size = MIN(end - context->stack, sizeof(stack->window));

		stack->window_end = 0;
		if (!ruby_read(reader, end - size, stack->window, size))
			return false;
		stack->window_start = end - size;
		stack->window_end = end;
	}
	memcpy(found, (const char *)stack->window + (start - stack->window_start), sizeof(*found));
	return true;
}

// One `def` can run in many classes, so the code alone does not say whose method it is. An
// environment that a Proc has moved off the stack would cost a system call in every sample.
static uint64_t method_on_stack(const struct ruby_reader *reader,
				const struct ruby_context *context, struct ruby_stack *stack,
				uint64_t address)
{
	struct ruby_environment environment;

	for (int depth = 0; depth < RUBY_NESTING_MAX; depth++) {
		if (address < context->stack || address >= context->frame ||
		    !read_environment(reader, context, stack, address, &environment))
			break;
		address = ruby_outer_environment(&environment);
		if (!address)
			return environment.method;
	}
	return 0;
}

static void add_frame(const struct ruby_reader *reader, const struct ruby_context *context,
		      struct ruby_stack *stack, const struct control_frame *control)
{
	struct ruby_environment environment = { 0 };

	// YJIT stores a pc only when it must, so bytecode too may be without one.
	if ((!control->code || !control->pc) &&
	    !read_environment(reader, context, stack, control->environment, &environment))
		return;
	uint64_t kind = environment.flags & FRAME_KIND_MASK;

	if (kind == FRAME_OF_C_METHOD) {
		stack->frames[stack->count++] = (struct ruby_frame){ .code = environment.method };
	} else if (control->code && kind != FRAME_OF_C_BLOCK && kind != FRAME_OF_NOTHING) {
		if (stack->count && !stack->frames[stack->count - 1].environment)
			stack->frames[stack->count - 1].pc = control->pc;
		stack->frames[stack->count++] =
			(struct ruby_frame){ control->code, control->pc, control->environment,
					     method_on_stack(reader, context, stack,
							     control->environment) };
	}
}

void ruby_copy_stack(const struct ruby_reader *reader, uint64_t address, struct ruby_stack *stack)
{
	size_t step = reader->layout->frame_size;
	struct ruby_context context;

	stack->count = stack->thread = stack->window_end = 0;
	stack->is_cut = false;
	if (!read_context(reader, address, &context))
		return;
	stack->thread = context.thread;
	stack->start = context.stack;
	// The outermost frame is only a place holder.
	uint64_t at = context.frame, end = context.stack + 8 * context.stack_words - step;

	for (size_t seen = 0; at < end && seen < RUBY_DEPTH_MAX;) {
		size_t size = MIN(end - at, sizeof(stack->control) / step * step);

		if (!read_stack(reader, at, stack->control, size))
			break;
		for (size_t i = 0; i < size && seen < RUBY_DEPTH_MAX;
		     i += step, at += step, seen++) {
			struct control_frame control;

			memcpy(&control, (const char *)stack->control + i, sizeof(control));
			add_frame(reader, &context, stack, &control);
		}
	}
	stack->is_cut = at < end;
}

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

static bool holds(const struct ruby_cache_entry *entry, uint64_t key)
{
	return (LOAD(entry->id) ^ LOAD(entry->seal)) == key;
}

// Of the two that a key may have: its own, or else a free one or the one that was checked longer
// ago.
static struct ruby_cache_entry *entry_for(struct ruby_cache *cache, uint64_t key, uint32_t now)
{
	struct ruby_cache_entry *pair = &cache->entries[(key >> 32) % RUBY_CACHE_SIZE & ~1u];

	for (size_t i = 0; i < 2; i++)
		if (!LOAD(pair[i].id) || holds(&pair[i], key))
			return &pair[i];
	return pair + (now - LOAD(pair[1].checked_at) > now - LOAD(pair[0].checked_at));
}

// By the garbage collector's own mark. Before Ruby 3.3 it is an age in two bits.
static bool is_old(const struct ruby_reader *reader, uint64_t object)
{
	uint64_t mark = reader->layout->version < 303 ? 3u << 5 : 1u << 5;

	return (ruby_read_word(reader, object) & mark) == mark;
}

static uint64_t key_of(const struct ruby_namer *namer, const struct ruby_frame *frame, uint32_t now)
{
	uint64_t place = ruby_mix(ruby_mix(namer->cache->salt, frame->code), frame->pc);
	uint64_t key = ruby_mix(place, frame->method);

	if (!frame->method || holds(entry_for(namer->cache, key, now), key))
		return key;
	// A method that has matched a Regexp has a new object in its entry's place in every call.
	return ruby_mix(place, ruby_method_entry(namer->reader, frame->method));
}

// Code can be freed and its address used again, so a known frame is named anew after a collection:
// the longer it has lasted, the less often.
static bool identify(const struct ruby_namer *namer, const struct ruby_frame *frame, uint64_t *id)
{
	uint32_t now = namer->era;
	uint64_t key = key_of(namer, frame, now);
	struct ruby_cache_entry *entry = entry_for(namer->cache, key, now);
	uint32_t checked_at = LOAD(entry->checked_at);
	uint64_t age = checked_at - LOAD(entry->named_at);
	uint64_t gap = age < OLD_AGE ? 0 : MIN(CHECK_GAP_GROWTH * age, CHECK_GAP_MAX);

	*id = LOAD(entry->id);
	// Acquire and release: an id's name is in its ring before another thread can use the id.
	if ((*id ^ atomic_load_explicit(&entry->seal, memory_order_acquire)) != key)
		*id = 0;
	if ((*id && now - checked_at <= gap) || !ruby_describe(namer->reader, frame, namer->name))
		return true;
	if (namer->name->id != *id) {
		if (!namer->announce(namer))
			return false;
		*id = namer->name->id;
		STORE(entry->id, *id);
		atomic_store_explicit(&entry->seal, key ^ *id, memory_order_release);
		STORE(entry->named_at, is_old(namer->reader, frame->code) ? now - OLD_AGE : now);
	}
	STORE(entry->checked_at, now);
	return true;
}

bool ruby_name_stack(const struct ruby_namer *given, struct ruby_stack *stack,
		     struct ruby_stack_record *record)
{
	struct ruby_reader reader = *given->reader;
	struct ruby_namer namer = *given;

	namer.reader = &reader;
	reader.recent = &stack->recent;
	memset(stack->recent.addresses, 0, sizeof(stack->recent.addresses));
	record->count = 0;
	record->is_cut = stack->is_cut;
	for (size_t i = 0; i < stack->count; i++) {
		if (!identify(&namer, &stack->frames[i], &record->ids[record->count]))
			return false;
		// A leaf that makes no sense is still being built: its caller is at work.
		record->count += i > 0 || record->ids[0];
	}
	return true;
}
