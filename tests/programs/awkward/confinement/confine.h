/* Seccomp filters and namespaces for the confinement programs. */
#pragma once

#include "tests/programs/awkward/awkward.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>

#define LOAD_CALL BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define OTHERWISE(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ON_CALL(name, action)                                                                      \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), OTHERWISE(action)
#define ALLOW(name) ON_CALL(name, ALLOW)
#define FORBID(name) ON_CALL(name, KILL_PROCESS)
/* All that marked_work and say_ok need. */
#define ALLOW_WORK                                                                                 \
	ALLOW(write), ALLOW(exit_group), ALLOW(clock_gettime), ALLOW(brk), ALLOW(mmap),            \
		ALLOW(munmap), ALLOW(getrandom)
/* And all that the C library needs to start a thread and end it. */
#define ALLOW_THREADS                                                                              \
	ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(futex), ALLOW(clone), ALLOW(clone3),     \
		ALLOW(mprotect), ALLOW(madvise), ALLOW(rseq), ALLOW(set_robust_list), ALLOW(exit)
/* What the agent would call at fork, exec or a change of signals, and the program does not. */
#define FORBID_AGENT                                                                               \
	FORBID(getpid), FORBID(gettid), FORBID_ACCESS, FORBID(socket), FORBID(process_vm_readv),   \
		FORBID(sigaltstack), FORBID(rt_sigreturn), FORBID(timer_create)

#define FILTER(rules) (&(struct sock_fprog){ sizeof(rules) / sizeof((rules)[0]), rules })

static inline void install_filter(const struct sock_fprog *filter, int flags)
{
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter) == 0);
}

/* A plain user gets the right from a user namespace of its own. */
static inline void enter_namespaces(int flags)
{
	if (unshare(flags | (geteuid() == 0 ? 0 : CLONE_NEWUSER)))
		err(77, "this system forbids namespaces");
}
