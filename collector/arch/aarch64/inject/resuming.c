// A wait that began before the injection can be resumed only if libc has kept its first argument.
#include "collector/arch/aarch64/inject/call_file.h"
#include "collector/inject/cpu.h"
#include "common/arch/aarch64/wire/first_argument.h"
#include "common/arch/wire/syscall.h"
#include "common/wire/own_calls.h"

#include <sys/syscall.h>

#define FUNCTION_LENGTH_MAX 256 // Instructions.

static bool keeps_argument(const struct target *target, uint64_t call)
{
	uint32_t code[FIRST_ARGUMENT_REACH];

	return memory_read(target->memory, call - sizeof(code), code, sizeof(code)) &&
	       first_argument_register(code + FIRST_ARGUMENT_REACH) >= 0;
}

// From glibc 2.41 on it has no call of its own, and the routine that makes it keeps nothing.
static bool function_keeps_argument(const struct target *target, struct range function)
{
	uint32_t code[FUNCTION_LENGTH_MAX];
	size_t length = (function.end - function.start) / sizeof(*code), calls = 0;

	if (length > ARRAY_SIZE(code) ||
	    !memory_read(target->memory, function.start, code, length * sizeof(*code)))
		return false;
	for (size_t i = 0; i < length; i++) {
		if (code[i] == SVC_0 && !keeps_argument(target, function.start + i * sizeof(*code)))
			return false;
		calls += code[i] == SVC_0;
	}
	return calls;
}

// The kernel itself restarts the others, or the agent does without that argument.
static bool needs_argument(uint64_t number, uint64_t second_argument)
{
	static const uint16_t waits[] = { OWN_CALLS_WAITS, SYS_sendfile };

	if (number == SYS_nanosleep || (number == SYS_ppoll && !second_argument))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		if (number == waits[i])
			return true;
	return false;
}

const char *obstacle_to_resuming(const struct target *target)
{
	for (size_t i = 0; i < ARRAY_SIZE(target->libc.waits); i++)
		if (!function_keeps_argument(target, target->libc.waits[i]))
			return "its glibc does not keep what it takes to resume a wait";
	vec_each(tid, &target->threads) {
		uint64_t values[9];

		if (read_call(*tid, values) == ARRAY_SIZE(values) &&
		    needs_argument(values[0], values[2]) &&
		    range_holds(target->libc.code, values[8]) &&
		    !keeps_argument(target, values[8] - SYSCALL_SIZE))
			return "a thread is in a wait that could not be resumed";
	}
	return NULL;
}
