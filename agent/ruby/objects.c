#include "agent/ruby/objects.h"

#include "agent/ruby/job.h"
#include "agent/ruby/live.h"
#include "agent/ruby/report.h"
#include "agent/ruby/stacks.h"
#include "agent/ruby/survey.h"

#include <sys/param.h>

#define BYTES_PER_OBJECT 512 // Turns the interval between heap samples into a number of objects.
#define RECENT_MAX 16
#define SETTLING_OBJECTS 4096
#define SLOTS_PER_REVIEW 256
#define HAS_OUTSIDE_VARIABLES (1u << 10)

static uint32_t mean_gap, objects_left, last_serial;
static uint64_t random_state;
static bool is_following; // Another Ractor frees objects without telling us.

static ruby_value recent[RECENT_MAX];
static size_t recent_count;

static const char *const type_names[RUBY_TYPE_MASK + 1] = {
	[RUBY_OBJECT] = "[T_OBJECT]",
	[RUBY_CLASS] = "[T_CLASS]",
	[RUBY_MODULE] = "[T_MODULE]",
	[RUBY_STRING] = "[T_STRING]",
	[RUBY_REGEXP] = "[T_REGEXP]",
	[RUBY_ARRAY] = "[T_ARRAY]",
	[RUBY_HASH] = "[T_HASH]",
	[RUBY_STRUCT] = "[T_STRUCT]",
	[RUBY_BIGNUM] = "[T_BIGNUM]",
	[RUBY_FILE] = "[T_FILE]",
	[RUBY_DATA] = "[T_DATA]",
	[RUBY_MATCH] = "[T_MATCH]",
	[RUBY_MEMO] = "[T_IMEMO]",
	[RUBY_NODE] = "[T_NODE]",
	[RUBY_INCLUDED_CLASS] = "[T_ICLASS]",
};

static enum ruby_type type_of(ruby_value object)
{
	return ruby_type_of((const struct ruby_object *)object);
}

// Zero for an object that Ruby keeps to itself.
static ruby_value class_of(ruby_value object)
{
	return type_of(object) < RUBY_MEMO ? ((const struct ruby_object *)object)->class : 0;
}

static uint32_t slot_size(ruby_value object)
{
	return rb.gc_obj_slot_size ? rb.gc_obj_slot_size(object) : sizeof(struct ruby_object);
}

static uint32_t whole_size(ruby_value object)
{
	size_t size = rb.obj_memsize_of(object);

	return size - slot_size(object) < RUBY_LARGE_BUFFER ? size : slot_size(object);
}

static bool report(unsigned type, const struct live_object *object, uint32_t size)
{
	struct ruby_size_record record = { .serial = object->serial, .size = size };

	return send_record(type, &record.record, sizeof(record));
}

static void report_free(struct live_object *object)
{
	if (!report(RECORD_RUBY_FREE, object, object->size))
		report_gap(RUBY_GAP_FREES);
}

static void stop_following(void)
{
	live_visit(report_free, SIZE_MAX);
	live_clear();
	is_following = false;
}

// One that waits to be swept may point to others that have been.
static bool is_garbage(ruby_value object)
{
	if (rb.objspace_garbage_object_p)
		return rb.objspace_garbage_object_p(object);
	return !rb.objspace_markable_object_p || !rb.objspace_markable_object_p(object);
}

static void measure(struct live_object *object)
{
	enum ruby_type type = type_of(object->address);

	if ((type != RUBY_OBJECT && (type < RUBY_STRING || type > RUBY_MATCH)) ||
	    !class_of(object->address) || is_garbage(object->address))
		return;
	uint32_t size = whole_size(object->address);

	if (size != object->size && report(RECORD_RUBY_RESIZE, object, size))
		object->size = size;
}

// An extension's own function gives its object's size, and may not expect one that is half built.
static void measure_if_settled(struct live_object *object)
{
	uint64_t objects_since = (uint64_t)(last_serial - object->serial) * mean_gap;

	if (type_of(object->address) != RUBY_DATA || objects_since >= SETTLING_OBJECTS)
		measure(object);
}

void objects_review(void)
{
	for (; recent_count; recent_count--) {
		struct live_object *object = live_find(recent[recent_count - 1]);

		if (object)
			measure_if_settled(object);
	}
	live_visit(measure_if_settled, SLOTS_PER_REVIEW);
}

// Most objects are of these classes, and reading a name takes several system calls.
static const char *usual_name(ruby_value class)
{
	if (class == *rb.string_class)
		return "String";
	if (class == *rb.array_class)
		return "Array";
	return class == *rb.hash_class ? "Hash" : NULL;
}

static void name_class(ruby_value address, char *name)
{
	ruby_value class = class_of(address) ? rb.class_real(class_of(address)) : 0;

	if (class && usual_name(class))
		ruby_append_text(usual_name(class), name);
	else if (!class || !ruby_append_class(&reader, class, name))
		ruby_append_text(type_names[type_of(address)] ?: "[unknown]", name);
}

static bool write_object(ruby_value address, struct ruby_object_record *record)
{
	name_class(address, record->class_name);
	return stacks_write(RECORD_RUBY_OBJECT_STACK, &(uintptr_t){ 0 }) &&
	       services->write(RECORD_RUBY_OBJECT, &record->record,
			       offsetof(struct ruby_object_record, class_name) +
				       strlen(record->class_name) + 1);
}

static void take_sample(ruby_value address, struct shared_header *shared)
{
	struct ruby_object_record record = { .size = slot_size(address), .weight = mean_gap };

	last_serial = last_serial % UINT32_MAX + 1;
	if (live_add((struct live_object){ address, last_serial, record.size }))
		record.serial = last_serial;
	if (services->has_spare_room() && write_object(address, &record)) {
		if (recent_count < RECENT_MAX)
			recent[recent_count++] = address;
		return job_request();
	}
	if (record.serial)
		live_remove(live_find(address));
	shared->heap.lost_samples++;
	shared->heap.lost_objects += record.weight;
	shared->heap.lost_bytes += (uint64_t)record.weight * record.size;
}

// Uneven, so as not to fall in step with a loop.
static uint32_t draw_gap(void)
{
	random_state = ruby_mix(random_state, services->now());
	return 1 + (uint32_t)((random_state >> 16) % (2 * mean_gap - 1));
}

static void on_new_object(ruby_value unused, void *event)
{
	ruby_value address = rb.tracearg_object(event);

	(void)unused;
	if (!is_following)
		return;
	if (type_of(address) == RUBY_DATA && class_of(address) &&
	    rb.class_inherited_p(class_of(address), *rb.ractor_class) == RUBY_TRUE) {
		stop_following();
		return job_give_up_objects();
	}
	if (--objects_left)
		return;
	struct shared_header *shared = services->enter();

	objects_left = draw_gap();
	if (shared && !shared->paused)
		take_sample(address, shared);
	if (shared)
		services->leave();
}

static void on_free_object(ruby_value unused, void *event)
{
	ruby_value address = rb.tracearg_object(event);
	struct live_object *object = live_find(address);

	(void)unused;
	if (!object)
		return;
	enum ruby_type type = type_of(address);

	// These know their size without looking at any other object.
	if ((type == RUBY_STRING || type == RUBY_ARRAY || type == RUBY_HASH) &&
	    !(((const struct ruby_object *)address)->flags & HAS_OUTSIDE_VARIABLES))
		object->size = whole_size(address);
	report_free(object);
	live_remove(object);
}

static void on_compaction(void *unused)
{
	(void)unused;
	if (live_follow_moves())
		return;
	live_clear();
	report_gap(RUBY_GAP_FREES);
}

static void on_exit_of_ruby(ruby_value unused)
{
	(void)unused;
	live_visit(measure, SIZE_MAX);
}

void objects_install(uint64_t heap_interval)
{
	static const struct ruby_data_type watcher = { "ringside", .compact = on_compaction };
	static bool is_watching;

	if (!is_watching) {
		rb.gc_register_mark_object(rb.data_typed_object_wrap(0, &is_watching, &watcher));
		rb.set_end_proc(on_exit_of_ruby, 0);
	}
	is_watching = is_following = true;
	mean_gap = MAX(1, heap_interval / BYTES_PER_OBJECT);
	objects_left = draw_gap();
	hook_add(on_free_object, RUBY_EVENT_FREE_OBJECT);
	hook_add(on_new_object, RUBY_EVENT_NEW_OBJECT);
}

void objects_remove(void)
{
	stop_following();
	rb.remove_event_hook(on_new_object);
	rb.remove_event_hook(on_free_object);
}
