/* Resets, blocks and waits for signals through syscall(), as crash reporters and container
 * runtimes do. It must survive, read back what it set, and find nothing pending. */
#include "tests/programs/awkward/awkward.h"

#include <stdint.h>

struct kernel_action {
	sighandler_t handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

int main(void)
{
	uint64_t all = ~0ULL, mask;
	struct kernel_action reset = { .handler = SIG_DFL }, before;
	EACH_SAMPLING_SIGNAL(sig) {
		CHECK(syscall(SYS_rt_sigaction, sig, &reset, &before, sizeof mask) == 0);
		CHECK(before.handler == SIG_DFL);
	}
	burn(BRIEFLY_US);
	CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof mask) == 0 && mask == 0);
	CHECK(syscall(SYS_sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE }, NULL) == 0);
	marked_work(WORK_US);
	CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask) == 0);
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(mask >> (sig - 1) & 1 && is_blocked(sig));
	CHECK(syscall(SYS_rt_sigtimedwait, &all, NULL, &(struct timespec){ 0 }, sizeof all) == -1);
	CHECK(errno == EAGAIN);
	return say_ok();
}
