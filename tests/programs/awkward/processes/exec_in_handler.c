/* Restarts itself under a context and from a handler that block every signal, after some work
 * there. The new program is static, so nothing can be preloaded into it; it unblocks everything and
 * must live. */
#include "tests/programs/awkward/awkward.h"

#include <ucontext.h>

static char *next;

static void restart(int sig UNUSED)
{
	burn(2 * BRIEFLY_US);
	execl(next, next, (char *)NULL);
	_exit(1);
}

static void restart_with_context_mask(int unused UNUSED)
{
	static volatile bool resumed;
	ucontext_t context;
	CHECK(freopen("/dev/null", "w", stdout) && getcontext(&context) == 0);
	if (resumed)
		restart(0);
	resumed = true;
	sigfillset(&context.uc_sigmask);
	setcontext(&context);
}

int main(void)
{
	struct sigaction action = { .sa_handler = restart };
	next = beside_self("../foreign/static");
	marked_work(WORK_US);
	CHECK(status_of(restart_with_context_mask, 0) == 0);
	sigfillset(&action.sa_mask);
	CHECK(sigaction(SIGHUP, &action, NULL) == 0);
	raise(SIGHUP);
	return 1;
}
