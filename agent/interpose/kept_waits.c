// Keeps what it takes to resume a wait (signals/call.h). Each ends in a tail call, and so leaves no
// frame.
#include "agent/arch/signals/call.h"
#include "agent/base/next.h"
#include "agent/signals/signal_frame.h"

#define X(name, call)                                                                              \
	INTERPOSED wait_function keep_##name __asm__(#name);                                       \
                                                                                                   \
	long keep_##name(long a, long b, long c, long d, long e, long f)                           \
	{                                                                                          \
		wait_function *function = next()->name;                                            \
                                                                                                   \
		if (SYS_##call == SYS_epoll_pwait)                                                 \
			resume_note_epoll(b, (int)d);                                              \
		CALL_KEEP_FIRST(SYS_##call, function, a);                                          \
		return function(a, b, c, d, e, f);                                                 \
	}
KEPT_WAITS(X)
