// stall_x86_64 MILLISECONDS [HZ [STEPS]]
// Reads the cycle counter in a loop; a gap between two readings is time taken from this thread.
// With HZ, it interrupts itself with a perf timer that records nothing: the floor for any sampler.
// STEPS adds so many of the kernel's steps in a sample of the agent's, with no code of the agent's.
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <x86intrin.h>

#include "tests/bench/deep.h"

enum {
	MAX_GAPS = 1 << 16
};

enum step {
	STEP_SEND = 1, // SIGURG is sent, and ignored.
	STEP_DELIVER,  // An empty handler takes it.
	STEP_COPY,     // The handler has the kernel copy the stack.
};

// Shorter gaps are cache misses; longer ones are turns of other threads.
#define SHORTEST_GAP (1 * MICROSECOND)
#define LONGEST_GAP (200 * MICROSECOND)

static int64_t gaps[MAX_GAPS];
static size_t gap_count;

static double cycles_per_nanosecond(void)
{
	int64_t start = clock_now(), now;
	uint64_t first = __rdtsc();

	while ((now = clock_now()) < start + 50 * MILLISECOND)
		continue;
	return (double)(__rdtsc() - first) / (double)(now - start);
}

static void find_gaps(int64_t duration)
{
	double rate = cycles_per_nanosecond();
	uint64_t shortest = SHORTEST_GAP * rate, longest = LONGEST_GAP * rate;
	int64_t start = cpu_time();

	for (uint64_t last = __rdtsc(), end = last + duration * rate; last < end;) {
		uint64_t now = __rdtsc();

		if (now - last > shortest && now - last < longest && gap_count < MAX_GAPS)
			gaps[gap_count++] = (now - last) / rate;
		last = now;
	}
	report("cpu", cpu_time() - start);
}

static enum step steps;
static pid_t own_id;
static char *stack_end;

static void on_signal(int signal, siginfo_t *info, void *context)
{
	static char copy[64 << 10];
	char *sp = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP];
	struct iovec to = { copy, sizeof(copy) },
		     from = { sp, sp < stack_end ? stack_end - sp : 0 };

	(void)signal, (void)info;
	if (steps >= STEP_COPY)
		process_vm_readv(own_id, &to, 1, &from, 1, 0);
}

static void send_signals(int fd)
{
	static char stack[64 << 10];
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };

	own_id = getpid();
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	CHECK(steps < STEP_DELIVER || !sigaction(SIGURG, &action, NULL));
	CHECK(!fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, own_id }));
	CHECK(!fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETFL, O_ASYNC));
}

static void start_timer(int hz)
{
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SECOND / hz,
		.exclude_kernel = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);

	CHECK(fd >= 0);
	if (steps >= STEP_SEND)
		send_signals(fd);
}

static int compare_gaps(const void *left, const void *right)
{
	return (int)(*(const int64_t *)left - *(const int64_t *)right);
}

int main(int argc, char **argv)
{
	int64_t sum = 0;

	CHECK(argc > 1);
	stack_end = (char *)argv;
	steps = argc > 3 ? atoi(argv[3]) : 0;
	if (argc > 2)
		start_timer(atoi(argv[2]));
	call_deep(DEEP_FRAMES, find_gaps, atoi(argv[1]) * MILLISECOND);

	qsort(gaps, gap_count, sizeof(*gaps), compare_gaps);
	for (size_t i = 0; i < gap_count; i++)
		sum += gaps[i];
	report("gaps", (int64_t)gap_count);
	report("median", gaps[gap_count / 2]);
	report("sum", sum);
	return 0;
}
