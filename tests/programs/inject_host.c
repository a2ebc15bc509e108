// inject_host SCENARIO [ARGUMENT]
// Prints "ready", does one thing over and over while checking that nothing disturbs it, and on
// SIGTERM prints "ok". Anything amiss is printed at once and ends it with status 1.
#include "common/arch/wire/cpu.h"
#include "tests/programs/arch/registers.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <link.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static const char *argument = "";
static volatile sig_atomic_t signals;

static void check(int condition, const char *what)
{
	if (condition)
		return;
	dprintf(1, "%s (errno %d)\n", what, errno);
	_exit(1);
}

static void say_ok(int number)
{
	(void)number;
	_exit(write(1, "ok\n", 3) != 3);
}

static void ready(void)
{
	check(write(1, "ready\n", 6) == 6, "write");
}

static int is(const char *name)
{
	return !strcmp(argument, name);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void wait_idly(void)
{
	ready();
	idle(NULL);
}

static void keep_state(void)
{
	static char spare[1 << 16];
	stack_t stack = { .ss_sp = spare, .ss_size = sizeof(spare) };
	sigset_t mask;

	sigaltstack(&stack, NULL);
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR2);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	for (ready();;) {
		check(!dlsym(RTLD_DEFAULT, "the host's missing symbol"), "dlsym");
		errno = EXDEV;
		check(registers_survive(), "registers changed");
		check(*(volatile int *)&errno == EXDEV, "errno changed");
		check(!!strstr(dlerror() ?: "", "the host's"), "dlerror changed");
		check(fegetround() == FE_TONEAREST, "rounding changed");
		sigprocmask(SIG_SETMASK, NULL, &mask);
		check(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGUSR1), "mask changed");
		sigaltstack(NULL, &stack);
		check(stack.ss_sp == spare, "alternate stack changed");
	}
}

static void *churn(void *unused)
{
	unsigned char *blocks[64] = { 0 };

	for (unsigned i = 0, seed = 1;; i = (i + 1) % 64) {
		check(!blocks[i] || *blocks[i] == i, "heap damaged");
		free(blocks[i]);
		seed = seed * 1103515245 + 12345;
		blocks[i] = malloc(2000 + (seed >> 16));
		*blocks[i] = i;
	}
	return unused;
}

static void churn_heap(void)
{
	pthread_t thread;

	if (is("threads"))
		pthread_create(&thread, NULL, churn, NULL);
	ready();
	churn(NULL);
}

static void *compute_unreachably(void *started)
{
	sigset_t set;

	sigfillset(&set);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	pthread_setname_np(pthread_self(), "deaf");
	pthread_barrier_wait(started);
	for (;; usleep(1000)) {
		check(registers_survive(), "registers changed");
		sigpending(&set);
		check(!sigismember(&set, SIGTRAP) && !sigismember(&set, SIGURG),
		      "a signal is pending");
	}
	return NULL;
}

static void *await_nothing(void *started)
{
	struct epoll_event event;
	int fd = epoll_create1(0);

	pthread_barrier_wait(started);
	epoll_wait(fd, &event, 1, -1);
	check(0, "epoll_wait returned");
	return NULL;
}

// One thread is busy in malloc, one blocks every signal, and one waits in epoll_wait.
static void do_three_things(void)
{
	pthread_barrier_t started;
	pthread_t thread;

	pthread_barrier_init(&started, NULL, 3);
	pthread_create(&thread, NULL, compute_unreachably, &started);
	pthread_create(&thread, NULL, await_nothing, &started);
	pthread_barrier_wait(&started);
	ready();
	churn(NULL);
}

static void churn_loader(void)
{
	for (ready();;) {
		void *library = dlopen("libz.so.1", RTLD_NOW);

		check(library && !dlclose(library), "dlopen");
		for (volatile int i = 0; i < 5000; i++)
			;
	}
}

// Waits for one second, once, and prints how long that took.
static void wait_once(void)
{
	struct timespec second = { 1, 0 }, deadline;
	struct epoll_event event;
	sigset_t none;
	sem_t never;

	sigemptyset(&none);
	sem_init(&never, 0, 0);
	ready();
	double start = now();
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec++;
	check((is("nanosleep") && !nanosleep(&second, NULL)) ||
		      (is("poll") && !poll(NULL, 0, 1000)) ||
		      (is("select") && !pselect(0, NULL, NULL, NULL, &second, &none)) ||
		      (is("epoll_wait") && !epoll_wait(epoll_create1(0), &event, 1, 1000)) ||
		      (is("sigtimedwait") && sigtimedwait(&none, NULL, &second) &&
		       errno == EAGAIN) ||
		      (is("semaphore") && sem_timedwait(&never, &deadline) && errno == ETIMEDOUT),
	      "wait failed");
	dprintf(1, "%f\n", now() - start);
	idle(NULL);
}

static void count_signal(int number)
{
	(void)number;
	signals++;
}

// Prints how many signals it has had whenever its wait is interrupted.
static void await_signals(void)
{
	struct epoll_event event;
	int fd = epoll_create1(0);

	signal(SIGUSR1, count_signal);
	for (ready(); epoll_wait(fd, &event, 1, -1);)
		dprintf(1, "%d\n", signals);
}

// Only SIGUSR1 may end the sleep.
static void sleep_long(void)
{
	double kept = now();
	volatile double copy = kept;

	signal(SIGUSR1, count_signal);
	fesetround(FE_UPWARD);
	ready();
	check(nanosleep(&(struct timespec){ .tv_sec = 1000 }, NULL) && signals, "sleep ended");
	check(kept == copy && fegetround() == FE_UPWARD, "registers changed");
	wait_idly();
}

// A handler on an alternate stack ends each wait at once.
static void return_from_handlers(void)
{
	static char spare[1 << 16];
	struct sigaction action = { .sa_handler = count_signal, .sa_flags = SA_ONSTACK };
	struct epoll_event event;
	int fd = epoll_create1(0);
	sigset_t others;

	sigaltstack(&(stack_t){ .ss_sp = spare, .ss_size = sizeof(spare) }, NULL);
	sigaction(SIGUSR1, &action, NULL);
	sigprocmask(SIG_SETMASK, NULL, &others);
	sigaddset(&action.sa_mask, SIGUSR1);
	sigprocmask(SIG_BLOCK, &action.sa_mask, NULL);
	ready();
	for (int turn = 1;; turn++) {
		raise(SIGUSR1);
		check(epoll_pwait(fd, &event, 1, turn, &others) < 0 && errno == EINTR &&
			      signals == turn,
		      "a wait ended wrongly");
		for (volatile int i = 0; i < 200; i++)
			;
	}
}

// A child reads slowly and checks every byte; each blocking write must be whole.
static void write_whole(void)
{
	static unsigned char bytes[251 * 4000];
	struct iovec parts[] = { { bytes, 1000 }, { bytes + 1000, sizeof(bytes) - 1000 } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };
	int ends[2];

	check(!(is("write") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)), "pipe");
	if (!fork()) {
		close(ends[1]);
		for (ssize_t size, at = 0; (size = read(ends[0], bytes, 1 << 16)) > 0; usleep(2000))
			for (ssize_t i = 0; i < size; i++)
				check(bytes[i] == at++ % 251, "wrong byte");
		_exit(0);
	}
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i % 251;
	for (ready();;)
		check((is("writev")    ? writev(ends[1], parts, 2)
		       : is("sendmsg") ? sendmsg(ends[1], &message, 0)
		       : is("send")    ? send(ends[1], bytes, sizeof(bytes), 0)
				       : write(ends[1], bytes, sizeof(bytes))) == sizeof(bytes),
		      "short write");
}

static void read_whole(void)
{
	static char bytes[16 << 20];
	int fd = fileno(fopen("/dev/zero", "r"));

	for (ready();;)
		check(read(fd, bytes, sizeof(bytes)) == sizeof(bytes), "short read");
}

static void *wait_on_little_stack(void *unused)
{
	pthread_attr_t attributes;
	size_t size;
	void *low;

	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, &low, &size);
	volatile char filler[(char *)&size - (char *)low - atoi(argument)];
	filler[0] = 0;
	wait_idly();
	return filler[0] ? NULL : unused;
}

// Leaves one thread, with ARGUMENT bytes of stack to spare.
static void fill_stack(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, wait_on_little_stack, NULL);
	pthread_exit(NULL);
}

static void wait_in_handler(int number)
{
	(void)number;
	wait_idly();
}

static void stay_in_handler(void)
{
	signal(SIGUSR1, wait_in_handler);
	raise(SIGUSR1);
}

static int wait_in_loader(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)module, (void)size, (void)unused;
	wait_idly();
	return 0;
}

static void hold_loader_lock(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, idle, NULL);
	dl_iterate_phdr(wait_in_loader, NULL);
}

// Like a container's filter, it kills calls of another architecture whatever the ARGUMENT.
static void confine(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SECCOMP_ARCH, 0, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 0x40000000, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, is("kill") ? SYS_mmap : SYS_reboot, 0, 1),
		BPF_STMT(BPF_RET | BPF_K,
			 is("kill") ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
		      !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter),
	      "seccomp");
	wait_idly();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "idle", wait_idly },
		{ "state", keep_state },
		{ "malloc", churn_heap },
		{ "dlopen", churn_loader },
		{ "wait", wait_once },
		{ "signals", await_signals },
		{ "write", write_whole },
		{ "read", read_whole },
		{ "stack", fill_stack },
		{ "handler", stay_in_handler },
		{ "loader", hold_loader_lock },
		{ "seccomp", confine },
		{ "mixed", do_three_things },
		{ "sleep", sleep_long },
		{ "returns", return_from_handlers },
	};

	signal(SIGTERM, say_ok);
	if (argc > 2)
		argument = argv[2];
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++)
		if (!strcmp(argv[1], scenarios[i].name))
			scenarios[i].run();
	return 2;
}
