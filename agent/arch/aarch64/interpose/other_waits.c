// Two waits whose first argument cannot be kept by passing them on to libc.
#include "agent/arch/signals/call.h"
#include "agent/base/next.h"

#include <sys/epoll.h>

// glibc 2.34 lacks it. A thread may be cancelled while it waits, as in libc's.
INTERPOSED int epoll_pwait2(int fd, struct epoll_event *events, int count,
			    const struct timespec *timeout, const sigset_t *mask)
{
	const long arguments[] = { fd,         (long)events,    count, (long)timeout,
				   (long)mask, sizeof(uint64_t) };
	int type;

	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type); // NOLINT(cert-pos47-c)
	long result = call_resumably(SYS_epoll_pwait2, arguments);

	pthread_setcanceltype(type, NULL);
	return (int)with_errno(result);
}

// libc's makes up the mask and waits by itself.
INTERPOSED int sigpause(int signal)
{
	sigset_t mask = { 0 };

	raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(uint64_t));
	return sigdelset(&mask, signal) ?: sigsuspend(&mask);
}
