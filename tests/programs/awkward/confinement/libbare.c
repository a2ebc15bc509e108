/* The library that bare_seccomp loads. It is linked without the compiler's start files. */
#define OWN_MARKED_WORK
#include "tests/programs/awkward/confinement/confine.h"

#include "common/arch/wire/syscall.h"

__attribute__((constructor)) static void confine(void)
{
	struct sock_filter rules[] = { LOAD_CALL, FORBID_AGENT, OTHERWISE(ALLOW) };
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(raw_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, FILTER(rules)) == 0);
	handle(SIGUSR1, count_delivery, 0);
	burn(BRIEFLY_US);
}
