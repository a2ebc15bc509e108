// The calls of ringside.h, for Ruby. Whatever can be written in Ruby is in lib/.
#include "agent/ringside.h"

#include <pthread.h>
#include <ruby.h>
#include <ruby/encoding.h>
#include <sys/prctl.h>

#define TRACE_ID_SIZE 16

// Longer than what the agent keeps of a text.
struct text {
	char bytes[260];
};

// Any object, in UTF-8. It is copied, since a String need not end in a zero.
static struct text text_of(VALUE object)
{
	VALUE string = SYMBOL_P(object) ? rb_sym2str(object) : rb_obj_as_string(object);
	struct text text;

	string = rb_str_export_to_enc(string, rb_utf8_encoding());
	size_t size = (size_t)RSTRING_LEN(string);

	size = size < sizeof(text.bytes) ? size : sizeof(text.bytes) - 1;
	memcpy(text.bytes, RSTRING_PTR(string), size);
	text.bytes[size] = '\0';
	RB_GC_GUARD(string);
	return text;
}

static VALUE set_label(VALUE self, VALUE key, VALUE value)
{
	struct text key_text = text_of(key), value_text = text_of(value);

	ringside_label_set(key_text.bytes, value_text.bytes); // nil is empty, which removes it.
	return self;
}

static VALUE set_span(VALUE self, VALUE trace_id, VALUE id, VALUE local_root_id)
{
	uint8_t bytes[TRACE_ID_SIZE];

	rb_integer_pack(trace_id, bytes, sizeof(bytes), 1, 0, INTEGER_PACK_BIG_ENDIAN);
	ringside_span_set(bytes, NUM2ULL(id), NUM2ULL(local_root_id));
	return self;
}

static VALUE mark(VALUE self, VALUE name)
{
	struct text text = text_of(name);

	ringside_mark(text.bytes);
	return self;
}

static VALUE mark_begin(VALUE self, VALUE name)
{
	struct text text = text_of(name);

	ringside_mark_begin(text.bytes);
	return self;
}

static VALUE mark_end(VALUE self, VALUE name)
{
	struct text text = text_of(name);

	ringside_mark_end(text.bytes);
	return self;
}

static VALUE sample(int count, VALUE *arguments, VALUE self)
{
	long long weight = rb_check_arity(count, 0, 1) ? NUM2LL(arguments[0]) : 1;

	if (weight < 0)
		rb_raise(rb_eArgError, "a sample's weight cannot be negative");
	ringside_sample((uint64_t)weight);
	return self;
}

static VALUE pause_recording(VALUE self)
{
	ringside_pause();
	return self;
}

static VALUE resume_recording(VALUE self)
{
	ringside_resume();
	return self;
}

static VALUE is_recording(VALUE self)
{
	(void)self;
	return ringside_is_recording() ? Qtrue : Qfalse;
}

static unsigned long tracer;

// Without Yama this fails, and is not needed. A fork does not inherit it.
static void tell_yama(void)
{
	if (tracer)
		prctl(PR_SET_PTRACER, tracer, 0, 0, 0);
}

// Lets that process and its descendants trace this one and its forks, for as long as it lives.
// Zero stops passing that on.
static VALUE allow_tracer(VALUE self, VALUE pid)
{
	tracer = NUM2ULONG(pid);
	tell_yama();
	return self;
}

RUBY_FUNC_EXPORTED void Init_native(void);

void Init_native(void)
{
	VALUE ringside = rb_define_module("Ringside");
	VALUE native = rb_define_module_under(ringside, "Native");

	rb_ext_ractor_safe(true);
	pthread_atfork(NULL, NULL, tell_yama);
	rb_define_singleton_method(ringside, "mark_begin", mark_begin, 1);
	rb_define_singleton_method(ringside, "mark_end", mark_end, 1);
	rb_define_singleton_method(ringside, "sample", sample, -1);
	rb_define_singleton_method(ringside, "pause", pause_recording, 0);
	rb_define_singleton_method(ringside, "resume", resume_recording, 0);
	rb_define_singleton_method(ringside, "recording?", is_recording, 0);
	rb_define_singleton_method(native, "mark", mark, 1);
	rb_define_singleton_method(native, "set_label", set_label, 2);
	rb_define_singleton_method(native, "set_span", set_span, 3);
	rb_define_singleton_method(native, "allow_tracer", allow_tracer, 1);
}
