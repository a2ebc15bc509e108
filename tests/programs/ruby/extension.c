// A C extension that every Ruby can load, since it declares the little that it needs.
#include "agent/ringside.h"
#include "tests/programs/awkward/confinement/confine.h"

#include <time.h>

typedef unsigned long value;

void rb_define_global_function(const char *name, value (*function)(value self), int arguments);
void *rb_thread_call_without_gvl(void *(*function)(void *), void *data, void *stop, void *its_data);
value rb_yield(value argument);

__attribute__((noinline)) static void *grind(void *unused)
{
	for (clock_t stop = clock() + CLOCKS_PER_SEC / 5; clock() < stop;)
		for (volatile int i = 0; i < 100000; i++)
			;
	return unused;
}

static value native_work(value self)
{
	rb_thread_call_without_gvl(grind, NULL, NULL, NULL);
	return self;
}

static value native_each(value self)
{
	rb_yield(self);
	return self;
}

static value native_sample(value self)
{
	ringside_sample(7);
	return self;
}

static value native_confine(value self)
{
	struct sock_filter rules[] = { LOAD_CALL, FORBID(process_vm_readv), OTHERWISE(ALLOW) };

	install_filter(FILTER(rules), 0);
	return self;
}

void Init_extension(void);

void Init_extension(void)
{
	rb_define_global_function("native_work", native_work, 0);
	rb_define_global_function("native_each", native_each, 0);
	rb_define_global_function("native_sample", native_sample, 0);
	rb_define_global_function("native_confine", native_confine, 0);
}
