/* Has much code, and adds a filter with an instruction of its own before anything could have
 * searched all that from outside. The filter kills for anything that the program does not need. */
#include "tests/programs/awkward/confinement/confine.h"

#include "common/arch/wire/syscall.h"

__asm__(".pushsection .text.unlikely, \"ax\"; .skip 8 << 20; .popsection"); // It is linked first.

int main(void)
{
	struct sock_filter rules[] = { LOAD_CALL, ALLOW_WORK, ALLOW_THREADS,
				       OTHERWISE(KILL_PROCESS) };
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(raw_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, FILTER(rules)) == 0);
	handle(SIGUSR1, count_delivery, 0);
	join_thread(start_thread(work_in_thread, NULL));
	return say_ok();
}
