// The Ruby library: gives each of the agent's stacks its Ruby frames, and reports garbage
// collections, fiber switches and objects. It keeps the agent's rules.
//
// It is built without Ruby's headers, so one file serves every version. Stacks are read and never
// asked for (common/wire/ruby/): but for a few that only read or set a word, Ruby's own functions
// are called only where Ruby has called us.
#pragma once

#include "agent/base/library.h"
#include "common/wire/ruby/stack.h"

typedef uintptr_t ruby_value;

#define RUBY_TRUE 0x14

// The arguments of a hook are our own datum and the event.
typedef void ruby_hook(ruby_value datum, void *event);

enum ruby_event {
	RUBY_EVENT_CALL = 0x8,
	RUBY_EVENT_FIBER_SWITCH = 0x1000,
	RUBY_EVENT_COMPILED = 0x2000,
	RUBY_EVENT_NEW_OBJECT = 0x100000,
	RUBY_EVENT_FREE_OBJECT = 0x200000,
	RUBY_EVENT_GC_START = 0x400000,
	RUBY_EVENT_GC_END_MARK = 0x800000,
	RUBY_EVENT_GC_ENTER = 0x2000000,
	RUBY_EVENT_GC_EXIT = 0x4000000,
};

struct ruby_data_type {
	const char *name;
	void (*mark)(void *data), (*release)(void *data);
	size_t (*size)(const void *data);
	void (*compact)(void *data);
	uintptr_t zeros[16];
};

// Each is Ruby's rb_NAME. All versions have the first list; the second may be NULL.
#define RUBY_FUNCTIONS(X)                                                                          \
	X(void, add_event_hook2, (ruby_hook *, uint32_t, ruby_value, int))                         \
	X(ruby_value, class_inherited_p, (ruby_value, ruby_value))                                 \
	X(ruby_value, class_real, (ruby_value))                                                    \
	X(ruby_value, data_typed_object_wrap, (ruby_value, void *, const struct ruby_data_type *)) \
	X(int, during_gc, (void))                                                                  \
	X(ruby_value, funcallv_kw, (ruby_value, uintptr_t, int, const ruby_value *, int))          \
	X(size_t, gc_count, (void))                                                                \
	X(ruby_value, gc_latest_gc_info, (ruby_value))                                             \
	X(ruby_value, gc_location, (ruby_value))                                                   \
	X(void, gc_register_mark_object, (ruby_value))                                             \
	X(ruby_value, hash_aset, (ruby_value, ruby_value, ruby_value))                             \
	X(ruby_value, hash_new, (void))                                                            \
	X(ruby_value, id2sym, (uintptr_t))                                                         \
	X(uintptr_t, intern, (const char *))                                                       \
	X(size_t, obj_memsize_of, (ruby_value))                                                    \
	X(ruby_value, obj_method, (ruby_value, ruby_value))                                        \
	X(int, remove_event_hook, (ruby_hook *))                                                   \
	X(int, respond_to, (ruby_value, uintptr_t))                                                \
	X(void, set_end_proc, (void (*)(ruby_value), ruby_value))                                  \
	X(uint32_t, tracearg_event_flag, (void *))                                                 \
	X(ruby_value, tracearg_object, (void *))                                                   \
	X(ruby_value, tracepoint_new, (ruby_value, uint32_t, ruby_hook *, void *))

#define RUBY_OPTIONAL_FUNCTIONS(X)                                                                 \
	X(size_t, gc_obj_slot_size, (ruby_value))                                                  \
	X(bool, objspace_garbage_object_p, (ruby_value))                                           \
	X(int, objspace_markable_object_p, (ruby_value))                                           \
	X(unsigned, postponed_job_preregister, (unsigned, void (*)(void *), void *))               \
	X(int, postponed_job_register_one, (unsigned, void (*)(void *), void *))                   \
	X(void, postponed_job_trigger, (unsigned))                                                 \
	X(uintptr_t, shape_get_shape_by_id, (uint32_t))

struct ruby_api {
#define X(result, name, parameters) result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
	RUBY_FUNCTIONS(X)
	RUBY_OPTIONAL_FUNCTIONS(X)
#undef X
	void (*vm_at_exit)(void (*function)(void *vm));
	const ruby_value *object_class, *ractor_class, *string_class, *array_class, *hash_class;
};
