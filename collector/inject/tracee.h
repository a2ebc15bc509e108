// One stopped thread of the target.
//
// Between any two of our system calls the thread is in a state from which it recovers alone:
// whatever it is made to run ends in its trampoline (trampoline.h). Nothing is written to its
// stack, which may be full, or a coroutine's with other data just below. While we live we put the
// registers back ourselves, because only then does a signal that came meanwhile interrupt its wait.
#pragma once

#include "collector/inject/trampoline.h"

struct tracee {
	const struct target *target;
	pid_t tid;
	thread_registers registers; // As they were.
	uint64_t mask;
	uint64_t trampoline;       // Its address; zero until the thread is borrowed.
	struct trampoline covered; // What was there.
	bool is_lost;              // It ended or did not stop in time, so it is left to itself.
};

// -EAGAIN means that this thread cannot be had just now, and has no message.
int tracee_stop(struct tracee *tracee, const struct target *target, pid_t tid, struct error *error);

// Lets the thread go on: with `registers`, unless it is lost.
void tracee_release(struct tracee *tracee);

// Makes the thread do one system call, and returns the result or a negative errno.
long tracee_syscall(struct tracee *tracee, struct system_call call);

// Whether its latest call ended at our stop, and not earlier by a signal. These two may have the
// thread make calls, so its seccomp filter must have been checked.
bool tracee_was_in_call(struct tracee *tracee);

// Restarts a call that the stop made fail, where tracee_stop() could not tell that it had.
void tracee_settle_doubt(struct tracee *tracee);

// Runs the thread until the word at `flag` is set, and stops it again. It must then be in `code`.
bool tracee_run(struct tracee *tracee, const thread_registers *registers, uint64_t flag,
		struct range code);
