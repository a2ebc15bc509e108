/* Restarts itself from a handler that blocks every signal, after some work there. The new program
 * is static, so nothing can be preloaded into it; it unblocks everything and must live. */
#include "tests/programs/awkward/awkward.h"

static char *next;

static void restart(int sig UNUSED)
{
	burn(2 * BRIEFLY_US);
	execl(next, next, (char *)NULL);
	_exit(1);
}

int main(void)
{
	struct sigaction action = { .sa_handler = restart };
	next = beside_self("../foreign/static");
	marked_work(WORK_US);
	sigfillset(&action.sa_mask);
	CHECK(sigaction(SIGHUP, &action, NULL) == 0);
	raise(SIGHUP);
	return 1;
}
