/* Lets siglongjmp and swapcontext put back a saved mask. The sampling signals must be blocked
 * afterwards exactly if they were when it was saved. */
#include "tests/programs/awkward/awkward.h"

#include <setjmp.h>
#include <ucontext.h>

static ucontext_t caller, task;

static void set_blocked(bool blocked)
{
	EACH_SAMPLING_SIGNAL(sig)
		change_mask(blocked ? SIG_BLOCK : SIG_UNBLOCK, sig);
}

static void check_blocked(bool blocked)
{
	burn(BRIEFLY_US);
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(is_blocked(sig) == blocked && !is_pending(sig));
}

static void jump_back(bool blocked)
{
	sigjmp_buf saved;
	set_blocked(blocked);
	if (!sigsetjmp(saved, 1)) {
		set_blocked(!blocked);
		siglongjmp(saved, 1);
	}
	check_blocked(blocked);
}

static void run_task(void)
{
	check_blocked(true);
	swapcontext(&task, &caller);
}

int main(void)
{
	jump_back(true);
	jump_back(false);
	getcontext(&task);
	sigfillset(&task.uc_sigmask);
	task.uc_stack = (stack_t){ .ss_sp = guarded_memory(65536), .ss_size = 65536 };
	makecontext(&task, run_task, 0);
	swapcontext(&caller, &task);
	check_blocked(false);
	marked_work(WORK_US);
	return say_ok();
}
