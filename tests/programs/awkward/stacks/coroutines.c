/* Works in eight makecontext coroutines on 8 KiB stacks with unreadable pages
 * on both sides. All must finish with their locals intact. */
#define OWN_MARKED_WORK
#include "tests/programs/awkward/awkward.h"

#include <ucontext.h>

enum {
	COUNT = 8,
	STACK = 8192
};
static ucontext_t scheduler, tasks[COUNT];
static int finished;

MARKED void marked_work(int id)
{
	volatile int mine = id;
	for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;) {
		void *volatile block = malloc(65536);
		for (volatile int i = 0; i < 200000; i++) {
		}
		free(block);
		swapcontext(&tasks[id], &scheduler);
	}
	if (mine != id)
		errx(1, "a local was overwritten");
	finished |= 1 << id;
}

int main(void)
{
	size_t guard = getpagesize();
	void *volatile block = malloc(65536); /* binds these calls on the large stack */
	free(block);
	clock();
	for (int id = 0; id < COUNT; id++) {
		char *area = mmap(NULL, STACK + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
				  -1, 0);
		if (area == MAP_FAILED || mprotect(area + guard, STACK, PROT_READ | PROT_WRITE))
			err(1, "stack");
		getcontext(&tasks[id]);
		tasks[id].uc_stack = (stack_t){ .ss_sp = area + guard, .ss_size = STACK };
		tasks[id].uc_link = &scheduler;
		makecontext(&tasks[id], (void (*)(void))marked_work, 1, id);
	}
	for (int id = 0; finished != (1 << COUNT) - 1; id = (id + 1) % COUNT)
		if (!(finished >> id & 1))
			swapcontext(&scheduler, &tasks[id]);
	puts("ok");
}
