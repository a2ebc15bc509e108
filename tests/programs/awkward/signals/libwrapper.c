/* Stands in front of one of libc's waits, and passes it another first argument. */
#include <dlfcn.h>
#include <signal.h>

int sigsuspend(const sigset_t *mask)
{
	__typeof__(sigsuspend) *next = dlsym(RTLD_NEXT, "sigsuspend");
	sigset_t narrower = *mask;

	sigdelset(&narrower, SIGUSR1);
	return next(&narrower);
}
