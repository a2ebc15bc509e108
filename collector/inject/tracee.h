// One stopped thread of the target.
//
// Between any two of our system calls the thread is in a state from which it recovers alone. Before
// its registers are changed, a signal frame that holds them all is put on its stack, and whatever
// it is made to run ends in rt_sigreturn on that frame. While we live we put the registers back
// ourselves instead, because only then does the kernel resume a sleep exactly where it was.
#pragma once

#include "collector/inject/target.h"

#include <sys/user.h>

#define RED_ZONE 128
#define VECTOR_STATE_MAX 16384

struct tracee {
	const struct target *target;
	pid_t tid;
	struct user_regs_struct registers; // As they were.
	uint64_t mask;
	_Alignas(8) uint8_t vectors[VECTOR_STATE_MAX];
	size_t vectors_size;
	uint64_t frame; // The stack pointer for `ret` to restore the thread; zero until it is
			// borrowed.
	bool is_lost;   // It ended or did not stop in time, so it is left to itself.
};

// Once, before any thread is stopped.
void tracee_prepare(void);

// -EAGAIN means that this thread cannot be had just now, and has no message.
int tracee_stop(struct tracee *tracee, const struct target *target, pid_t tid, struct error *error);

// Lets the thread go on: from where it was, or with the code given to tracee_hand_over().
void tracee_release(struct tracee *tracee);

// The system call that the thread was stopped in or just after, or -1.
long tracee_syscall_number(const struct tracee *tracee);

// How much stack below the stack pointer the rest of these functions need.
size_t tracee_frame_size(const struct tracee *tracee);

// Makes the thread do one system call, and returns the result or a negative errno.
long tracee_syscall(struct tracee *tracee, long number, const uint64_t arguments[6]);

// The registers to start from, and the address of the frame's result register. Both need a
// tracee_syscall() first.
struct user_regs_struct tracee_working_registers(const struct tracee *tracee);
uint64_t tracee_saved_result(const struct tracee *tracee);

// Runs the thread until the word at `flag` is set, and stops it again. It must then be in `code`.
bool tracee_run(struct tracee *tracee, const struct user_regs_struct *registers, uint64_t flag,
		struct range code);

// Gives the thread its own signal mask and code that will end by returning to the frame.
void tracee_hand_over(struct tracee *tracee, const struct user_regs_struct *registers);

// The registers that hold a system call's arguments, by position.
unsigned long long *syscall_argument(struct user_regs_struct *registers, int index);
