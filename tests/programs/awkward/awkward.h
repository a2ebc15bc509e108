/* Shared by the awkward programs: ordinary programs of kinds that break profilers. Each prints
 * "ok" and exits 0 if nothing disturbed it, and spends about 200 ms in marked_work, which its
 * profile must show. Some leave files in the current folder. */
#pragma once

#include "tests/programs/arch/cpu.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))
#define MARKED static __attribute__((noinline, used))
#define SELF "/proc/self/exe"
#define CHECK(condition) check_at(condition, #condition, __FILE__, __LINE__)

/* The signals that profilers sample with. */
static const int sampling_signals[] UNUSED = { SIGTRAP, SIGURG, SIGPROF };
#define EACH_SAMPLING_SIGNAL(sig)                                                                  \
	for (int index_ = 0, sig; index_ < 3 && (sig = sampling_signals[index_]); index_++)

#ifndef WORK_US
#define WORK_US 200000L
#endif
#define BRIEFLY_US 10000L

static inline void check_at(bool holds, const char *condition, const char *file, int line)
{
	if (holds)
		return;
	dprintf(STDERR_FILENO, "%s:%d: not true: %s (errno %d)\n", file, line, condition, errno);
	_exit(1);
}

static inline long thread_cpu_us(void)
{
	struct timespec used;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void spin(long rounds)
{
	for (volatile long i = 0; i < rounds; i = i + 1) {
	}
}

/* Uses CPU time without allocating, so a signal handler may call it. */
static inline void burn(long microseconds)
{
	for (long end = thread_cpu_us() + microseconds; thread_cpu_us() < end;)
		spin(20000);
}

#ifndef OWN_MARKED_WORK
MARKED void marked_work(long microseconds)
{
	long end = thread_cpu_us() + microseconds;
	do {
		void *volatile block = malloc(65536);
		spin(100000);
		free(block);
	} while (thread_cpu_us() < end);
}

static inline void *work_in_thread(void *result)
{
	marked_work(WORK_US);
	return result;
}
#endif

/* For the tests of attaching: holds the program before main until a byte arrives. */
__attribute__((constructor)) static void wait_at_gate(void)
{
	char byte;
	if (!getenv("AWKWARD_GATE"))
		return;
	unsetenv("AWKWARD_GATE");
	CHECK(read(STDIN_FILENO, &byte, 1) == 1);
}

/* The tests say when their options have asked for the agent's samples, or for the heap. */
static inline bool samples_may_end(void)
{
	return !getenv("AWKWARD_AGENT_STAYS");
}

static inline bool agent_may_withdraw(void)
{
	return samples_may_end() && !getenv("AWKWARD_HEAP");
}

/* Unlike puts, it leaves nothing in a buffer and makes one system call. */
static inline int say_ok(void)
{
	return write(STDOUT_FILENO, "ok\n", 3) != 3;
}

static inline pthread_t start_thread(void *(*routine)(void *), void *argument)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
	return thread;
}

/* `size`, or the least that a thread may have on this CPU. */
static inline size_t thread_stack_size(size_t size)
{
	return size < (size_t)PTHREAD_STACK_MIN ? (size_t)PTHREAD_STACK_MIN : size;
}

static inline void *join_thread(pthread_t thread)
{
	void *result = NULL;
	CHECK(pthread_join(thread, &result) == 0);
	return result;
}

static inline int wait_status(pid_t child)
{
	int status = -1;
	CHECK(child > 0 && waitpid(child, &status, __WALL) == child);
	return WIFSIGNALED(status) ? WTERMSIG(status) : status;
}

/* Or until it has ended. */
static inline void await_sleep(pid_t child)
{
	char path[64], text[256] = "";
	snprintf(path, sizeof path, "/proc/%d/stat", child);
	while (usleep(5000), !strstr(text, ") S ") && !strstr(text, ") Z ")) {
		int fd = open(path, O_RDONLY);
		CHECK(fd >= 0 && read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
	}
}

/* Runs `body` in a forked child and gives the wait status: 0 if it returned. */
static inline int status_of(void (*body)(int), int argument)
{
	pid_t child = fork();
	if (child == 0) {
		body(argument);
		_exit(0);
	}
	return wait_status(child);
}

/* Replaces the process by this program again, with `role` as its argument. */
static inline void exec_self(const char *role)
{
	execl(SELF, "again", role, (char *)NULL);
	err(1, "exec");
}

static inline sigset_t only(int sig)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, sig);
	return set;
}

static inline void change_mask(int how, int sig)
{
	sigset_t set = only(sig);
	CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

static inline bool is_blocked(int sig)
{
	sigset_t set;
	CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0);
	return sigismember(&set, sig);
}

static inline bool is_pending(int sig)
{
	sigset_t set;
	CHECK(sigpending(&set) == 0);
	return sigismember(&set, sig);
}

static inline void handle(int sig, void (*handler)(int), int flags)
{
	struct sigaction action;
	memset(&action, 0, sizeof action);
	action.sa_handler = handler;
	action.sa_flags = flags;
	CHECK(sigaction(sig, &action, NULL) == 0);
}

static inline sighandler_t handler_of(int sig)
{
	struct sigaction action;
	CHECK(sigaction(sig, NULL, &action) == 0);
	return action.sa_handler;
}

static volatile sig_atomic_t deliveries[NSIG] UNUSED;

static inline void count_delivery(int sig)
{
	deliveries[sig] = deliveries[sig] + 1;
}

/* Writable memory with an unreadable page on each side. */
static inline char *guarded_memory(size_t size)
{
	size_t page = getpagesize();
	char *area = (char *)mmap(NULL, size + 2 * page, PROT_NONE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	CHECK(area != MAP_FAILED && mprotect(area + page, size, PROT_READ | PROT_WRITE) == 0);
	return area + page;
}

static inline void copy_program(const char *from, const char *to)
{
	char block[4096];
	int in = open(from, O_RDONLY), out = open(to, O_WRONLY | O_CREAT | O_TRUNC, 0755);
	CHECK(in >= 0 && out >= 0);
	for (ssize_t got; (got = read(in, block, sizeof block)) > 0;)
		CHECK(write(out, block, got) == got);
	close(in);
	close(out);
}

/* The path of a file that was built near this program. Valid until the next call. */
static inline char *beside_self(const char *relative)
{
	static char path[4096];
	ssize_t length = readlink(SELF, path, sizeof path / 2);
	CHECK(length > 0);
	path[length] = '\0';
	snprintf(strrchr(path, '/') + 1, sizeof path / 2, "%s", relative);
	return path;
}
