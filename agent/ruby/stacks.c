#include "agent/ruby/stacks.h"

#include "agent/ruby/events.h"
#include "agent/ruby/report.h"
#include "agent/ruby/survey.h"

#include <pthread.h>

#define WORKSPACES 16

// A handler may be on Ruby's own small signal stack, so it borrows one of these. Those that are
// never needed cost no memory.
static struct workspace {
	atomic_flag is_taken;
	struct ruby_name_record name;
	struct ruby_stack_record record;
	struct ruby_stack stack;
} workspaces[WORKSPACES];

static struct ruby_cache cache;

void stacks_start(bool is_forked)
{
	cache.salt = ruby_mix(cache.salt, services->now());
	// The threads that had them were left behind.
	for (size_t i = 0; is_forked && i < WORKSPACES; i++)
		atomic_flag_clear(&workspaces[i].is_taken);
}

uint64_t stacks_context(void)
{
	return *(const uint64_t *)(pthread_self() + reader.survey.context_slot);
}

static bool announce(const struct ruby_namer *namer)
{
	struct ruby_name_record *record = namer->data;

	return send_record(RECORD_RUBY_NAME, &record->record,
			   offsetof(struct ruby_name_record, name.path) +
				   strlen(record->name.path) + 1);
}

static bool write_stack(struct workspace *space, unsigned type)
{
	int64_t start = services->now();
	struct ruby_namer namer = { .reader = &reader,
				    .cache = &cache,
				    .name = &space->name.name,
				    .announce = announce,
				    .data = &space->name };
	struct ruby_reader copier = reader;

	copier.is_in_hook = type == RECORD_RUBY_OBJECT_STACK;
	ruby_copy_stack(&copier, stacks_context(), &space->stack);
	if (!space->stack.count && !ruby_read_word(&reader, (uintptr_t)&services))
		report_gap(RUBY_GAP_FRAMES); // Not even a word of our own can be read.
	namer.era = space->stack.count ? (uint32_t)rb.gc_count() : 0; // It only reads a field.
	space->record.is_collecting = type == RECORD_RUBY_SAMPLE_STACK && space->stack.count &&
				      events_is_collecting(space->stack.thread);
	if (!ruby_name_stack(&namer, &space->stack, &space->record))
		return false;
	space->record.read_ns = (uint32_t)(services->now() - start);
	return send_record(type, &space->record.record,
			   offsetof(struct ruby_stack_record, ids) +
				   space->record.count * sizeof(uint64_t));
}

// Only an extension's native frames are shown. They end before the Ruby stack, a megabyte that
// every thread but the first keeps on its native one.
static uintptr_t native_end_for(const struct workspace *space)
{
	for (size_t i = 0; i < space->record.count; i++)
		if (space->record.ids[i] & RUBY_ID_OF_EXTENSION)
			return space->stack.start;
	return 0;
}

bool stacks_write(unsigned type, uintptr_t *native_end)
{
	for (struct workspace *space = workspaces; space < workspaces + WORKSPACES; space++) {
		// Acquire: its last user has finished. Pairs with the clear below.
		if (atomic_flag_test_and_set_explicit(&space->is_taken, memory_order_acquire))
			continue;
		bool is_written = write_stack(space, type);

		if (is_written && space->record.count)
			*native_end = native_end_for(space);
		atomic_flag_clear_explicit(&space->is_taken, memory_order_release);
		return is_written;
	}
	return false;
}
