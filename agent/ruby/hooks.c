// Hooks can be added and removed only with the GVL and between two instructions. So whoever wants a
// change says so here, and asks Ruby for a postponed job that makes it.
#include "agent/ruby/ruby.h"

#define HOOK_CANNOT_RAISE 1
#define HOOK_TAKES_EVENT 4
#define NO_JOB UINT32_MAX
#define PASS_KEYWORDS 1
#define FIXNUM_ONE 3

static _Atomic bool is_change_due, is_injected, has_ractors;
static _Atomic uint64_t wanted_interval;
static _Atomic enum {
	END_UNWATCHED,
	END_WATCHED,
	END_BEGUN
} vm_end;
static unsigned job = NO_JOB;

static uint64_t objects_interval; // Zero without those hooks.

ruby_value symbol_named(const char *name)
{
	return rb.id2sym(rb.intern(name));
}

void hook_add(ruby_hook *hook, uint32_t events)
{
	rb.add_event_hook2(hook, events, 0, HOOK_CANNOT_RAISE | HOOK_TAKES_EVENT);
}

bool hooks_are_heard(void)
{
	const struct shared_header *shared = services->enter();
	bool is_heard = shared &&
			!(is_injected && services->now() - shared->heartbeat > ATTACH_SILENCE_MAX);

	if (shared)
		services->leave();
	is_change_due |= !is_heard;
	return is_heard;
}

static void set_hooks(bool is_heard)
{
	uint64_t interval = is_heard && !has_ractors ? wanted_interval : 0;

	if (objects_interval && objects_interval != interval)
		objects_remove();
	if (interval && objects_interval != interval)
		objects_install(interval);
	objects_interval = interval;
	// In an old Ruby, any hook on the garbage collector slows every allocation.
	events_watch(is_old_ruby() ? interval : is_heard, is_heard);
	if (has_ractors && wanted_interval)
		report_gap(RUBY_GAP_OBJECTS);
}

// In an old Ruby those hooks can also crash a Ractor as it starts, so they must be gone by then.
static void before_ractor(ruby_value trace, void *unused)
{
	(void)trace, (void)unused;
	has_ractors = true;
	set_hooks(hooks_are_heard());
}

static void watch_for_ractors(void)
{
	static bool is_watching;

	if (is_watching)
		return;
	ruby_value trace = rb.tracepoint_new(0, RUBY_EVENT_CALL, before_ractor, NULL);
	ruby_value options = rb.hash_new();

	rb.gc_register_mark_object(trace);
	rb.hash_aset(options, symbol_named("target"),
		     rb.obj_method(*rb.ractor_class, symbol_named("new")));
	rb.funcallv_kw(trace, rb.intern("enable"), 1, &options, PASS_KEYWORDS);
	is_watching = true;
}

static void make_changes(void)
{
	bool is_heard = hooks_are_heard();

	is_change_due = false;
	if (is_heard && !has_ractors && wanted_interval && !objects_interval) {
		has_ractors = rb.funcallv_kw(*rb.ractor_class, rb.intern("count"), 0, NULL, 0) !=
			      FIXNUM_ONE;
		if (!has_ractors && is_old_ruby())
			watch_for_ractors();
	}
	set_hooks(is_heard);
}

// At a launch we come before the part of Ruby that is written in Ruby.
static bool has_booted(void)
{
	return rb.respond_to(*rb.ractor_class, rb.intern("count"));
}

static void on_code_compiled(ruby_value unused, void *event)
{
	(void)unused, (void)event;
	if (!has_booted())
		return;
	rb.remove_event_hook(on_code_compiled);
	make_changes();
}

static void await_boot(void)
{
	is_change_due = false;
	hook_add(on_code_compiled, RUBY_EVENT_COMPILED);
}

static void on_vm_end(void *vm)
{
	(void)vm;
	vm_end = END_BEGUN;
}

// A forked child frees the VM with all its frames still in place. Until a job has asked to be told
// of that, the sign is that its objects are gone, which go first.
bool hooks_may_call_ruby(void)
{
	if (vm_end != END_UNWATCHED)
		return vm_end == END_WATCHED;
	return (ruby_read_word(&reader, *rb.object_class) & RUBY_TYPE_MASK) == RUBY_CLASS;
}

// Ruby catches what a job raises.
static void run_job(void *unused)
{
	(void)unused;
	if (vm_end == END_UNWATCHED) {
		rb.vm_at_exit(on_vm_end);
		vm_end = END_WATCHED;
	}
	if (is_change_due && has_booted())
		make_changes();
	else if (is_change_due)
		await_boot();
	if (objects_interval)
		objects_review();
}

void hooks_request_job(void)
{
	if (job != NO_JOB)
		rb.postponed_job_trigger(job);
	else if (!rb.postponed_job_preregister && rb.postponed_job_register_one)
		rb.postponed_job_register_one(0, run_job, NULL);
}

void hooks_remind(void)
{
	if (is_change_due && hooks_may_call_ruby() && ruby_is_context(&reader, stacks_context()))
		hooks_request_job();
}

void hooks_give_up_objects(void)
{
	has_ractors = is_change_due = true;
	hooks_request_job();
}

void hooks_start(uint64_t heap_interval, bool is_attached)
{
	if (job == NO_JOB && rb.postponed_job_preregister)
		job = rb.postponed_job_preregister(0, run_job, NULL);
	is_injected |= is_attached;
	wanted_interval = heap_interval;
	is_change_due = true;
	hooks_remind();
}
