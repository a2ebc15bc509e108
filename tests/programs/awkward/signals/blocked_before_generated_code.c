/* Blocks SIGURG in two threads, one of which then generates code. The signal must still wait for
 * whichever of them asks for it. */
#include "tests/programs/awkward/awkward.h"

static int asked[2];

static void *generate_and_wait(void *unused)
{
	sigset_t set = only(SIGURG);
	CHECK(mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		   0) != MAP_FAILED);
	CHECK(sigtimedwait(&set, NULL, &(struct timespec){ 0 }) == -1 && errno == EAGAIN);
	CHECK(write(asked[1], "x", 1) == 1);
	CHECK(sigtimedwait(&set, NULL, &(struct timespec){ .tv_sec = 20 }) == SIGURG);
	return unused;
}

int main(void)
{
	char byte;
	CHECK(pipe(asked) == 0);
	pid_t child = fork();
	if (!child) {
		change_mask(SIG_BLOCK, SIGURG);
		join_thread(start_thread(generate_and_wait, NULL));
		_exit(0);
	}
	close(asked[1]);
	marked_work(WORK_US);
	CHECK(read(asked[0], &byte, 1) == 1 && kill(child, SIGURG) == 0);
	CHECK(wait_status(child) == 0);
	return say_ok();
}
