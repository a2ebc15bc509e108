/* Works for a while, and then adds a filter from code that it has just generated: in memory that
 * is executable once it is written, and, unless the agent was chosen, in memory that is both at
 * once. The filter kills for anything that the program does not need itself. */
#include "tests/programs/arch/code.h"
#include "tests/programs/awkward/confinement/confine.h"

/* Not a constant, which the compiler would put into the code, where it is found. */
code_unit set_filter[] = { SECCOMP_CODE };

static void *burn_briefly(void *unused)
{
	burn(BRIEFLY_US);
	return unused;
}

static void generate_and_confine(int protection)
{
	struct sock_filter rules[] = { LOAD_CALL, ALLOW_WORK, ALLOW_THREADS,
				       OTHERWISE(KILL_PROCESS) };
	burn(3 * BRIEFLY_US);
	void *code = mmap(NULL, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(code != MAP_FAILED && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	memcpy(code, set_filter, sizeof set_filter);
	code_was_written(code, sizeof set_filter);
	CHECK(protection & PROT_EXEC || mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
	CHECK(((long (*)(long, long, void *))code)(SECCOMP_SET_MODE_FILTER, 0, FILTER(rules)) == 0);
	burn(BRIEFLY_US);
	join_thread(start_thread(burn_briefly, NULL));
}

int main(void)
{
	CHECK(status_of(generate_and_confine, PROT_READ | PROT_WRITE) == 0);
	if (samples_may_end())
		CHECK(status_of(generate_and_confine, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
	marked_work(WORK_US);
	return say_ok();
}
