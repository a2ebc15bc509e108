/* Puts one filter on all its threads at once while they work, then lets them end and starts
 * another. The filter allows what the C library needs for that, and kills for anything else. */
#include "tests/programs/awkward/confinement/confine.h"

int main(void)
{
	struct sock_filter rules[] = {
		LOAD_CALL,
		ALLOW_WORK,
		ALLOW(rt_sigreturn),
		ALLOW(rt_sigprocmask),
		ALLOW(futex),
		ALLOW(clone),
		ALLOW(clone3),
		ALLOW(mprotect),
		ALLOW(madvise),
		ALLOW(rseq),
		ALLOW(set_robust_list),
		ALLOW(exit),
		OTHERWISE(KILL_PROCESS),
	};
	pthread_t before = start_thread(work_in_thread, NULL);
	burn(BRIEFLY_US);
	install_filter(FILTER(rules), SECCOMP_FILTER_FLAG_TSYNC);
	join_thread(before);
	join_thread(start_thread(work_in_thread, NULL));
	return say_ok();
}
