/* Adds a filter with an instruction of its own, and then starts a program, as a sandbox does. */
#include "tests/programs/awkward/confinement/confine.h"

#include "common/arch/wire/syscall.h"

int main(int count, char **arguments UNUSED)
{
	struct sock_filter rules[] = { LOAD_CALL, FORBID_AGENT, OTHERWISE(ALLOW) };
	if (count > 1)
		return say_ok();
	marked_work(WORK_US);
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(raw_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, FILTER(rules)) == 0);
	exec_self("confined");
}
