// steady MILLISECONDS [THREADS [churn]]
// A service to record for long. Its threads spend their CPU time 3:1 in heavy() and light(), until
// they have each used this much or SIGTERM comes. With "churn", the main thread meanwhile keeps
// starting threads and programs. Prints how much went to each function, and the total.
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/programs/measure.h"

#define THREADS_MAX 16

static int64_t duration;
static _Atomic int64_t in_heavy, in_light;
static _Atomic int working, is_ending;

FRAME static void heavy(int64_t unit)
{
	burn(3 * unit);
}

FRAME static void light(int64_t unit)
{
	burn(unit);
}

FRAME static void *work(void *unused)
{
	for (int64_t start; (start = cpu_time()) < duration && !is_ending;) {
		int64_t unit = 200 * MICROSECOND + random() % MILLISECOND;

		heavy(unit);
		int64_t middle = cpu_time();

		light(unit);
		in_heavy += middle - start;
		in_light += cpu_time() - middle;
	}
	working--;
	return unused;
}

FRAME static void *visit(void *unused)
{
	burn(MILLISECOND);
	return unused;
}

static void churn(char *self)
{
	pthread_t thread;
	pid_t child;

	CHECK(!pthread_create(&thread, NULL, visit, NULL));
	CHECK(!posix_spawn(&child, self, NULL, NULL, (char *[]){ self, NULL }, environ));
	CHECK(waitpid(child, NULL, 0) == child && !pthread_join(thread, NULL));
	usleep(5000);
}

static void end(int signal)
{
	is_ending = signal;
}

static int64_t used_by(int whom)
{
	struct rusage usage;

	CHECK(!getrusage(whom, &usage));
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	int count = argc > 2 ? atoi(argv[2]) : 1;

	if (argc < 2)
		return visit(NULL) != NULL;
	CHECK(count <= THREADS_MAX);
	duration = atoll(argv[1]) * MILLISECOND;
	signal(SIGTERM, end);
	wait_for_go();
	int64_t start = clock_now();

	working = count;
	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, work, NULL));
	while (argc > 3 && (count ? working : !is_ending))
		churn(argv[0]);
	for (int i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	report("heavy", in_heavy);
	report("light", in_light);
	report("elapsed", clock_now() - start);
	report("total", used_by(RUSAGE_SELF) + used_by(RUSAGE_CHILDREN));
	return 0;
}
