/* Steps through its own code with the trap flag, as an in-process tracer does. It must get one
 * SIGTRAP for each instruction, and its changes to the saved registers must take effect. */
#include "tests/programs/awkward/awkward.h"

#include <ucontext.h>

enum {
	TRAP_FLAG = 0x100,
	STEPS = 5000
};

static void on_step(int sig, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	CHECK(info->si_code == TRAP_TRACE);
	count_delivery(sig);
	if (++registers[REG_RAX] == STEPS)
		registers[REG_EFL] &= ~TRAP_FLAG;
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };
	long counted = 0;
	CHECK(sigaction(SIGTRAP, &action, NULL) == 0);
	__asm__ volatile("pushf; orq %1, (%%rsp); popf; .rept %c2; nop; .endr"
			 : "+a"(counted)
			 : "i"(TRAP_FLAG), "i"(STEPS)
			 : "cc", "memory");
	CHECK(counted == STEPS && deliveries[SIGTRAP] == STEPS);
	marked_work(WORK_US);
	return say_ok();
}
