/* Hands its mask on to threads, forked children and new programs. Each must find the sampling
 * signals blocked exactly if they were blocked before, and none of them pending. */
#include "tests/programs/awkward/awkward.h"

#include <spawn.h>

static void check_mask(int blocked)
{
	burn(BRIEFLY_US / 2);
	EACH_SAMPLING_SIGNAL(sig)
		CHECK(is_blocked(sig) == blocked && !is_pending(sig));
}

static void *check_in_thread(void *blocked)
{
	check_mask(blocked != NULL);
	return NULL;
}

static void check_after_exec(int blocked)
{
	exec_self(blocked ? "1" : "0");
}

static void check_after_spawn(const posix_spawnattr_t *attr, bool blocked)
{
	pid_t child;
	char *arguments[] = { "again", blocked ? "1" : "0", NULL };
	CHECK(!posix_spawn(&child, SELF, NULL, attr, arguments, environ) && !wait_status(child));
}

static void check_heirs(bool blocked)
{
	sigset_t opposite;
	pthread_attr_t thread_attr;
	posix_spawnattr_t spawn_attr;
	pthread_t thread;

	join_thread(start_thread(check_in_thread, blocked ? "" : NULL));
	CHECK(status_of(check_mask, blocked) == 0 && status_of(check_after_exec, blocked) == 0);
	check_after_spawn(NULL, blocked);

	(blocked ? sigemptyset : sigfillset)(&opposite);
	pthread_attr_init(&thread_attr);
	pthread_attr_setsigmask_np(&thread_attr, &opposite);
	CHECK(pthread_create(&thread, &thread_attr, check_in_thread, blocked ? NULL : "") == 0);
	join_thread(thread);
	posix_spawnattr_init(&spawn_attr);
	posix_spawnattr_setsigmask(&spawn_attr, &opposite);
	posix_spawnattr_setflags(&spawn_attr, POSIX_SPAWN_SETSIGMASK);
	check_after_spawn(&spawn_attr, !blocked);
	check_mask(blocked);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		check_mask(argv[1][0] == '1');
		return 0;
	}
	check_heirs(false);
	EACH_SAMPLING_SIGNAL(sig)
		change_mask(SIG_BLOCK, sig);
	check_heirs(true);
	join_thread(start_thread(work_in_thread, NULL));
	return say_ok();
}
