// The system call that a signal has interrupted, as the context shows it. Each CPU gives these:
//
// call_result(), call_set_result(), call_argument() and call_set_argument(), which count from 0.
// Once the call has been made, its first argument is only to be had from call_first_argument(),
// which may not know it. call_restart() makes the thread repeat the call. call_is_next() says that
// the thread is about to make call_next_number(), perhaps again, and call_skip() passes over that.
// call_resumably() makes a call for the program so that call_number() knows it. call_prepare()
// comes before our handler is put in place, and is not for a handler. It fails if some wait could
// not be resumed. CALL_KEEP_FIRST() is for an interposed function that is about to pass a wait on
// to libc.
#pragma once

#include "agent/base/state.h"

#ifdef __x86_64__
#include "agent/arch/x86_64/signals/call.h"
#elif defined(__aarch64__)
#include "agent/arch/aarch64/signals/call.h"
#endif

long call_number(const ucontext_t *context); // Of the call just made. Negative if it is not known.
long call_wait_on(void);                     // Makes restart_syscall.
