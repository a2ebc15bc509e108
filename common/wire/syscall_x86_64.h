// A system call with nothing around it: no errno, no cancellation point, and nothing that another
// preloaded library could have replaced. Failure is a negative errno.
#pragma once

#include <sys/syscall.h>

static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	long result;

	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

#define SYSCALL_WORDS(number, a, b, c, d, e, f, ...)                                               \
	(number), (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define raw_syscall(...) raw_syscall6(SYSCALL_WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0))
