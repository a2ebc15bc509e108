/* Resumes one coroutine on a new thread each time. Its stack ends at a file mapping with nothing
 * behind it, where a read raises SIGBUS. */
#include "tests/programs/awkward/awkward.h"

#include <ucontext.h>

enum {
	STACK = 32768,
	HOPS = 10
};
static ucontext_t carrier, task;
static int hops;

static void wander(void)
{
	for (;; hops++) {
		marked_work(WORK_US / HOPS);
		swapcontext(&task, &carrier);
	}
}

static void *carry(void *unused)
{
	swapcontext(&carrier, &task);
	return unused;
}

int main(void)
{
	int file = memfd_create("stack", 0);
	CHECK(ftruncate(file, STACK) == 0);
	void *stack = mmap(NULL, 2L * STACK, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	CHECK(stack != MAP_FAILED);
	getcontext(&task);
	task.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK };
	makecontext(&task, wander, 0);
	for (int hop = 0; hop < HOPS; hop++)
		join_thread(start_thread(carry, NULL));
	CHECK(hops == HOPS - 1);
	return say_ok();
}
