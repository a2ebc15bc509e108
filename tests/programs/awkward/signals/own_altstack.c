/* Sets, reads and removes an alternate signal stack of its own, and works in a handler on it.
 * It must find none at the start, and its handler must run where it asked. */
#include "tests/programs/awkward/awkward.h"

enum {
	SIZE = 128 << 10
};
static __thread char *area;

static void work_on_it(int sig UNUSED)
{
	stack_t now;
	CHECK((char *)&now > area && (char *)&now < area + SIZE);
	CHECK(sigaltstack(NULL, &now) == 0 && now.ss_flags == SS_ONSTACK && now.ss_sp == area);
	CHECK(sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL) == -1 && errno == EPERM);
	marked_work(WORK_US / 2);
}

static void *use_altstack(void *unused)
{
	stack_t before;
	area = guarded_memory(SIZE);
	CHECK(sigaltstack(&(stack_t){ .ss_sp = area, .ss_size = 16 }, NULL) == -1 &&
	      errno == ENOMEM);
	CHECK(sigaltstack(&(stack_t){ .ss_sp = area, .ss_size = SIZE }, &before) == 0);
	CHECK(before.ss_flags == SS_DISABLE);
	raise(SIGUSR1);
	CHECK(sigaltstack(&before, NULL) == 0 && munmap(area, SIZE) == 0);
	burn(BRIEFLY_US);
	CHECK(sigaltstack(NULL, &before) == 0 && before.ss_flags == SS_DISABLE);
	return unused;
}

int main(void)
{
	handle(SIGUSR1, work_on_it, SA_ONSTACK);
	use_altstack(NULL);
	join_thread(start_thread(use_altstack, NULL));
	return say_ok();
}
