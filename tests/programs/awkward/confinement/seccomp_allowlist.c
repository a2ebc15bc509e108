/* Restricts itself to the few system calls it needs, works and returns from main.
 * No other system call may be made on its thread, even during exit. */
#include "tests/programs/awkward/confinement/confine.h"

static void on_refusal(int sig UNUSED, siginfo_t *info, void *context UNUSED)
{
	char text[48];
	int length = snprintf(text, sizeof text, "system call %d was made\n", info->si_syscall);
	while (write(2, text, length) == 0) {
	}
	_exit(1);
}

int main(void)
{
	struct sock_filter rules[] = { LOAD_CALL, ALLOW_WORK, ALLOW(rt_sigreturn),
				       OTHERWISE(TRAP) };
	struct sigaction action = { .sa_sigaction = on_refusal, .sa_flags = SA_SIGINFO };
	if (sigaction(SIGSYS, &action, NULL) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(rules)))
		err(1, "seccomp");
	marked_work(WORK_US);
	return say_ok();
}
