// ending HOW [STATUS]
// Does some work, prints what it took, and ends in the way that is named.
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "tests/programs/measure.h"

static volatile sig_atomic_t interrupts;

static void count_interrupt(int signal)
{
	(void)signal;
	interrupts++;
}

// Lingers after the first interrupt, so that one sent twice is seen.
static void handle_interrupts(void)
{
	signal(SIGINT, count_interrupt);
	report("ready", getpid());
	while (!interrupts)
		usleep(1000);
	burn(200 * MILLISECOND);
	report("interrupts", interrupts);
}

FRAME static void work(void)
{
	burn(300 * MILLISECOND);
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "return";
	int status = argc > 2 ? atoi(argv[2]) : 0;
	volatile int *volatile nowhere = NULL;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	MEASURE_CPU("work", work());
	if (!strcmp(how, "_exit"))
		_exit(status);
	if (!strcmp(how, "fault"))
		*nowhere = 1;
	if (!strcmp(how, "abort"))
		abort();
	if (!strcmp(how, "kill"))
		raise(SIGKILL);
	if (!strcmp(how, "wait"))
		wait_for_go();
	if (!strcmp(how, "handle-interrupts"))
		handle_interrupts();
	return status;
}
