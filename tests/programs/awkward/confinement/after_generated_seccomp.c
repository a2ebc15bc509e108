/* Adds a filter from generated code that no search can vouch for, and goes on to change its
 * signals, start a thread, fork and exec. The filter kills for calls that it makes in none of them.
 */
#include "tests/programs/arch/code.h"
#include "tests/programs/awkward/confinement/confine.h"

enum memory {
	WRITABLE,
	LARGE,
	MAPPED_TWICE,
	MEMORIES
};

enum {
	SIZE = 2 << 20
};

/* Not a constant, which the compiler would put into the code, where it is found. */
code_unit set_filter[] = { SECCOMP_CODE };

static void *generate(enum memory memory)
{
	int fd = memfd_create("code", MFD_CLOEXEC), access = PROT_READ | PROT_WRITE;
	CHECK(ftruncate(fd, SIZE) == 0);
	void *written = mmap(NULL, SIZE, memory == WRITABLE ? access | PROT_EXEC : access,
			     memory == MAPPED_TWICE ? MAP_SHARED : MAP_PRIVATE, fd, 0);
	void *code = memory == MAPPED_TWICE
			     ? mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0)
			     : written;
	CHECK(written != MAP_FAILED && code != MAP_FAILED);
	memcpy(written, set_filter, sizeof set_filter);
	code_was_written(code, sizeof set_filter);
	CHECK(memory != LARGE || mprotect(code, SIZE, PROT_READ | PROT_EXEC) == 0);
	return code;
}

static void *burn_briefly(void *unused)
{
	burn(BRIEFLY_US);
	return unused;
}

static void start_again(int unused UNUSED)
{
	exec_self("confined");
}

static void confine_and_go_on(int memory)
{
	struct sock_filter rules[] = { LOAD_CALL, FORBID_AGENT, OTHERWISE(ALLOW) };
	burn(2 * BRIEFLY_US);
	long (*code)(long, long, void *) = generate(memory);
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(code(SECCOMP_SET_MODE_FILTER, 0, FILTER(rules)) == 0);
	handle(SIGUSR1, count_delivery, SA_ONSTACK);
	change_mask(SIG_BLOCK, SIGURG);
	CHECK(is_blocked(SIGURG));
	join_thread(start_thread(burn_briefly, NULL));
	CHECK(status_of(start_again, 0) == 0);
	exit(0);
}

int main(int count, char **arguments UNUSED)
{
	if (count > 1)
		return 0;
	for (int memory = 0; memory < MEMORIES && agent_may_withdraw(); memory++)
		CHECK(status_of(confine_and_go_on, memory) == 0);
	marked_work(WORK_US);
	return say_ok();
}
