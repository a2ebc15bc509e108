/* Switches away from a handler that runs on an SS_AUTODISARM stack, works, and switches back.
 * The suspended handler's frame must be intact. */
#include "tests/programs/awkward/awkward.h"

#include <ucontext.h>

enum {
	SIZE = 65536,
	AUTODISARM = (int)(1U << 31)
};
static ucontext_t in_handler, elsewhere;

static void switch_away(int sig UNUSED)
{
	volatile char pattern[8192];
	stack_t now;
	for (size_t i = 0; i < sizeof pattern; i++)
		pattern[i] = (char)i;
	CHECK(sigaltstack(NULL, &now) == 0 && now.ss_flags == SS_DISABLE);
	swapcontext(&in_handler, &elsewhere);
	for (size_t i = 0; i < sizeof pattern; i++)
		CHECK(pattern[i] == (char)i);
}

static void work(void)
{
	marked_work(WORK_US);
}

int main(void)
{
	stack_t own = { .ss_sp = guarded_memory(SIZE), .ss_size = SIZE, .ss_flags = AUTODISARM },
		now;
	CHECK(sigaltstack(&own, NULL) == 0);
	getcontext(&elsewhere);
	elsewhere.uc_stack = (stack_t){ .ss_sp = guarded_memory(SIZE), .ss_size = SIZE };
	elsewhere.uc_link = &in_handler;
	makecontext(&elsewhere, work, 0);
	handle(SIGUSR1, switch_away, SA_ONSTACK);
	raise(SIGUSR1);
	CHECK(sigaltstack(NULL, &now) == 0 && now.ss_sp == own.ss_sp && now.ss_flags == AUTODISARM);
	return say_ok();
}
