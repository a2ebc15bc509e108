// Runs real programs an instruction at a time, from the loader's first to the last, and unwinds at
// each. The truth comes from watching the calls and returns themselves.
#include "collector/arch/unwind/frame.h"
#include "collector/sources/blocked.h"
#include "common/base/memory.h"
#include "tests/unit/arch/stepping.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cmocka.h>

enum {
	MAX_THREADS = 2,
	MAX_COMPLAINTS = 5
};

struct score {
	size_t tries, cut, wrong, unnamed;
};

struct run {
	struct address_space *space;
	struct thread threads[MAX_THREADS];
	struct score running, blocked, bare; // The last has only the stack pointer and the pc.
	uint8_t seen[1 << 16];               // How often, by a hash of the pc.
};

static bool is_start_of(struct frame start, struct frame frame)
{
	char name[256];

	snprintf(name, sizeof(name), "%s", function_name(frame.binary, frame.offset - 1));
	return start.binary == frame.binary &&
	       !strcmp(name, function_name(start.binary, start.offset));
}

static void judge(struct run *run, const struct thread *thread, const struct raw_stack *stack,
		  struct score *score)
{
	struct frame found[MAX_DEPTH + 1], truth[MAX_DEPTH + 1];
	size_t count;
	enum unwind_end end = unwind(run->space, stack, found, ARRAY_SIZE(found), &count);
	bool lacks_link = HAS_LINK_REGISTER && score != &run->running;
	bool is_wrong = count > thread->depth + 1 || (end == UNWIND_ROOT && count <= thread->depth);

	for (size_t i = 0; i <= thread->depth; i++) {
		uint64_t address = i ? thread->calls[thread->depth - i].return_address : thread->pc;

		truth[i].binary = address_space_find(run->space, address, &truth[i].offset);
		is_wrong |= i < count &&
			    (found[i].binary != truth[i].binary ||
			     truth[i].offset - found[i].offset > 1) &&
			    !(i == 1 && lacks_link && is_start_of(found[i], truth[i]));
	}
	// It says so if it cannot tell the caller. What follows must be the end of the truth.
	if (lacks_link && count > 1 && !found[1].binary) {
		is_wrong = count > thread->depth + 1;
		for (size_t i = 1; i < count - 1 && !is_wrong && end == UNWIND_ROOT; i++)
			is_wrong =
				truth[thread->depth + 1 - i].offset - found[count - i].offset > 1;
		score->unnamed++;
	}
	score->tries++;
	score->wrong += is_wrong;
	score->cut += end != UNWIND_ROOT;
	if ((is_wrong || (end != UNWIND_ROOT && score != &run->bare)) &&
	    score->wrong + score->cut <= MAX_COMPLAINTS) {
		print_frames(score == &run->running ? "running" : "blocked", found, count);
		print_frames("  truth", truth, thread->depth + 1);
	}
}

static void examine(struct run *run, struct thread *thread)
{
	struct raw_stack stack = read_stack(thread->id);
	uint64_t offset;

	follow_calls(thread, &stack);
	uint8_t *seen = &run->seen[(thread->pc + 4099 * thread->depth) % sizeof(run->seen)];

	if (!address_space_find(run->space, thread->pc, &offset))
		map_process(run->space, thread->id);
	if (*seen == 8) // A loop.
		return;
	++*seen;
	judge(run, thread, &stack, &run->running);
	// A new thread has not blocked, and cannot be told from its parent without a register.
	if (thread->depth && follows_system_call(thread)) {
		struct blocked_call call;

		REQUIRE(!blocked_read_call(thread->id, thread->id, NULL, &call));
		struct raw_stack shown = call.stack;

		shown.parts[0] = stack.parts[0];
		shown.is_32_bit = stack.is_32_bit;
		judge(run, thread, &shown, &run->blocked);
		stack.known = ONLY_SP_AND_PC;
		judge(run, thread, &stack, &run->bare);
	}
}

static void step_through(struct run *run, const char *program)
{
	pid_t first = fork(), id;
	int status;

	if (!first) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execve(program, (char *[]){ (char *)program, NULL }, (char *[]){ NULL });
		_exit(127);
	}
	while ((id = waitpid(-1, &status, __WALL)) != first || WIFSTOPPED(status)) {
		struct thread *thread = &run->threads[id != first];

		REQUIRE(id > 0);
		if (!WIFSTOPPED(status))
			continue;
		if (!thread->id)
			ptrace(PTRACE_SETOPTIONS, id, NULL,
			       PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
		thread->id = id;
		examine(run, thread);
		prepare_step(thread);
		thread->is_entering_handler = WSTOPSIG(status) == SIGUSR1;
		ptrace(PTRACE_SINGLESTEP, id, NULL,
		       (long)(thread->is_entering_handler ? SIGUSR1 : 0));
	}
	assert_int_equal(status, 0);
}

static void unwinds_at_every_instruction(void **state)
{
	struct run *run = xcalloc(1, sizeof(*run));

	shell("%s -D_GNU_SOURCE -pthread \"$SOURCE/tests/programs/steps.c\" -o steps",
	      (const char *)*state);
	run->space = address_space_create();
	step_through(run, "./steps");
	print_message(
		"running: %zu tries, %zu cut, %zu wrong; blocked: %zu, %zu, %zu, %zu unnamed\n",
		run->running.tries, run->running.cut, run->running.wrong, run->blocked.tries,
		run->blocked.cut, run->blocked.wrong, run->blocked.unnamed);
	assert_true(run->running.tries > 2000 && run->blocked.tries > 5);
	// Debian's musl for Arm has no tables, so a program's first instructions are cut.
	bool is_guessed = HAS_LINK_REGISTER && strstr(*state, "musl");

	// On i386, and in a static program on Arm, two instructions that are called lie inside
	// _start, and so pass for the root.
	assert_in_range(
		run->running.wrong, 0,
		strstr(*state, "-m32") || (HAS_LINK_REGISTER && strstr(*state, "-static")) ? 2 : 0);
	assert_int_equal(run->blocked.wrong, 0);
	assert_int_equal(run->bare.wrong, 0);
	assert_true(run->blocked.unnamed <= run->blocked.tries / 4);
	assert_true(run->running.cut <= run->running.tries / (is_guessed ? 500 : 2000));
	assert_in_range(run->blocked.cut, 0, 1); // A realigned frame with no table.
	address_space_destroy(run->space);
	free(run);
}

#define BUILT_WITH(command)                                                                        \
	{                                                                                          \
		command, unwinds_at_every_instruction, NULL, NULL, (void *)(command)               \
	}

int main(void)
{
	const struct CMUnitTest tests[] = { BUILDS };

	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
