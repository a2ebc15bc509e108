// What borrowing a thread needs from each CPU, apart from the machine code that the thread runs.
#pragma once

#include "collector/arch/inject/registers.h"
#include "collector/inject/target.h"

#include <stdbool.h>
#include <sys/types.h>

struct system_call {
	long number;
	uint64_t arguments[6];
};

// What an interrupted call returns inside the kernel, which turns it into EINTR or a restart.
enum {
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

bool registers_get(pid_t tid, thread_registers *registers);
bool registers_set(pid_t tid, const thread_registers *registers);

// On some CPUs the kernel has forgotten the interrupted system call by the time that a thread
// stops. The next seven make up for that. This one is for a traced thread that is about to be
// stopped.
void registers_foresee(pid_t tid, thread_registers *registers);

// After that and registers_get(), makes registers_call() tell of a call that has ended.
bool registers_find_call(pid_t tid, thread_registers *registers);

// Whether the thread may instead be just back from a handler on its alternate stack, whose signal
// ended the call. If so, it left a frame with these registers below the `top` of that stack.
bool registers_doubt_call(const thread_registers *registers);
bool registers_are_in_frame(const thread_registers *registers, uint64_t top);

// All that is needed to put the thread back later. It may be taken on to another stop, so this
// returns the stop that it is in, as stop_await() does.
int registers_take(pid_t tid, int stop, thread_registers *registers);

// Before a borrowed thread gets its own registers back.
bool registers_prepare_return(pid_t tid, thread_registers *registers, uint64_t trampoline);

// Detaches from a thread that was never borrowed, and passes `signal` on.
void thread_let_go(pid_t tid, const thread_registers *registers, int signal);

uint64_t registers_pc(const thread_registers *registers);
uint64_t registers_sp(const thread_registers *registers);

// The system call that the thread was stopped in or just after. Its number is -1 if there is none.
struct system_call registers_call(const thread_registers *registers);
long registers_result(const thread_registers *registers);
void registers_set_result(thread_registers *registers, long result);

// The same number, but for restart_syscall that of the call that it resumes, if the code tells.
long registers_original_call(const thread_registers *registers, int memory);

// Registers for making `call` by the instruction at `pc`, and not restarting the interrupted one.
thread_registers registers_for_call(const thread_registers *own, uint64_t pc,
				    const struct system_call *call);

// The address of glibc's descriptor of the thread, or zero if it has none.
uint64_t registers_thread_descriptor(const thread_registers *registers,
				     const struct target *target);

// Why the thread could not be put back as it is now, or NULL.
const char *registers_obstacle(const thread_registers *registers);

// Where signal handlers return to, if is_signal_frame() needs to know. Fails if it is not found.
bool find_sigreturn(const struct module *libc, uint64_t *address);

// Whether a signal frame starts at `words`. If so, `mask` gets the mask that it would restore.
bool is_signal_frame(const uint64_t *words, size_t count, uint64_t sigreturn, uint64_t *mask);

// Why a signal's handler could not resume some wait that did not come by the agent, or NULL.
const char *obstacle_to_resuming(const struct target *target);

bool cpu_can_save_vectors(void);
bool thread_has_shadow_stack(pid_t tid);
