/* Takes faults on purpose, as a collector's write barrier does, also on a coroutine's stack.
 * Its handler must see each of its own faults and no other, and without one a fault must kill. */
#include "tests/programs/awkward/awkward.h"

#include <ucontext.h>

enum {
	PAGE = 4096,
	STACK = 65536,
	ROUNDS = 200
};
static volatile char *barrier, *beyond_end;
static int file;

static void repair(int sig, siginfo_t *info, void *context UNUSED)
{
	count_delivery(sig);
	CHECK(info->si_addr == (sig == SIGSEGV ? barrier : beyond_end));
	CHECK(!(sig == SIGSEGV ? mprotect((void *)barrier, PAGE, PROT_WRITE)
			       : ftruncate(file, PAGE)));
}

static void fault_often(void)
{
	for (int round = 1; round <= ROUNDS; round++) {
		CHECK(mprotect((void *)barrier, PAGE, PROT_NONE) == 0 && ftruncate(file, 0) == 0);
		marked_work(WORK_US / ROUNDS);
		*barrier = *beyond_end;
		CHECK(deliveries[SIGSEGV] == round && deliveries[SIGBUS] == round);
	}
}

static void fault_unhandled(int blocked)
{
	if (blocked)
		change_mask(SIG_BLOCK, SIGSEGV);
	else
		handle(SIGSEGV, SIG_DFL, 0);
	barrier[-1] = 1;
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = repair, .sa_flags = SA_SIGINFO };
	ucontext_t caller, task;
	barrier = guarded_memory(PAGE);
	file = memfd_create("short", 0);
	beyond_end = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0);
	CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGBUS, &action, NULL) == 0);
	getcontext(&task);
	task.uc_stack = (stack_t){ .ss_sp = guarded_memory(STACK), .ss_size = STACK };
	task.uc_link = &caller;
	makecontext(&task, fault_often, 0);
	swapcontext(&caller, &task);
	CHECK(status_of(fault_unhandled, false) == SIGSEGV &&
	      status_of(fault_unhandled, true) == SIGSEGV);
	return say_ok();
}
