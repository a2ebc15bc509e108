/* The library that unwanted_in_own_waits loads. Each function waits for so many milliseconds, with
 * an instruction of its own. The last has it in a function that makes any call. */
#include "common/arch/wire/syscall.h"
#include "tests/programs/arch/cpu.h"

#include <poll.h>
#include <time.h>

#define FUNCTION(name) "\n.globl " #name "\n.type " #name ", %function\n" #name ":"

__asm__(".text" FUNCTION(own_poll) OWN_WAIT FUNCTION(looping_poll) OWN_WAIT_BY_REGISTER);

long any_call(long number, long a, long b, long c);
long wrapped_poll(long milliseconds);

__attribute__((noinline)) long any_call(long number, long a, long b, long c)
{
	return raw_syscall(number, a, b, c);
}

long wrapped_poll(long milliseconds)
{
	struct timespec timeout = { 0, milliseconds * 1000000 };
	return any_call(SYS_ppoll, (long)&(struct pollfd){ .fd = -1 }, 1, (long)&timeout);
}
