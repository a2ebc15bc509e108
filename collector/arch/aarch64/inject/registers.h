#pragma once

#include "common/arch/wire/syscall.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#define SYSCALL_SIZE 4 // Of the instruction.
#define CALL_NUMBER 8  // The register.

// SVE's registers at a length of 64 bytes, the longest for which a signal frame has room.
#define SCALABLE_SIZE_MAX 2208

#define TRAMPOLINE_CODE_SIZE 288
#define TRAMPOLINE_SIZE_MAX 3536
#define VECTORS_SIZE 0 // The trampoline has them, and not the stub.

// A thread that was interrupted in a system call is described as the kernel saw it at the call's
// end: the pc is after the instruction, and x0 may hold a code that asks for a restart.
typedef struct {
	struct user_regs_struct general;
	pid_t tid;
	bool is_in_call;
	bool is_in_doubt;        // See registers_doubt_call().
	uint64_t first_argument; // The result has taken its place.
	uint64_t number_before;  // Of the call, before the kernel made it restart_syscall.
	bool was_undone;         // The kernel has failed the call, and we restart it.
	bool is_at_call_end;     // It is stopped where the kernel still acts on such a code.

	uint64_t seen_sp, seen_pc; // Where it was blocked just before the stop, if it was.

	bool has_vectors; // Whether the rest has been read, and is to be put back.
	uint64_t thread_pointer;
	struct user_fpsimd_struct vectors;
	size_t scalable_size; // Of NT_ARM_SVE, or zero if that holds no more than `vectors`.
	_Alignas(16) uint8_t scalable[SCALABLE_SIZE_MAX + 32];
	const char *obstacle;
} thread_registers;

// What the thread needs if it has to go on without us, and the registers that a callee saves.
struct stub_exit {
	uint64_t mapping, mapping_size, trampoline, sp;
	uint64_t saved[10]; // x19 to x28.
};
