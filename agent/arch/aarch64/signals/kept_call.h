// A thread's latest call of one of libc's functions that wait.
#pragma once

#include "agent/arch/base/cpu.h"

struct kept_call {
	long number, first;
	uintptr_t function; // That it was passed on to.
	uintptr_t return_address, sp;
};

extern __thread struct kept_call kept_call;

#define CALL_KEEP_FIRST(number, function, first)                                                   \
	(kept_call = (struct kept_call){ (number), (long)(first), (uintptr_t)(function),           \
					 (uintptr_t)__builtin_return_address(0), SP_AT_ENTRY })
