#include "tools/input/read_ahead.h"

#include "tools/perf_files/perf_files.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_THREADS 16
#define JOBS_PER_THREAD 4

// Together these bound the queue's memory. A file past them is read in its turn, by the usual
// limits.
#define LARGEST_FILE ((uint64_t)8 << 20)
#define MOST_QUEUED_BYTES ((uint64_t)16 << 20)
#define BASE_MEMORY ((size_t)8 << 20)
#define MEMORY_PER_FILE_BYTE 32

struct slot {
	struct read_job job;
	bool is_done;
};

struct read_ahead {
	struct read_options options;
	struct extra_format perf;
	size_t thread_limit, capacity;
	VEC(pthread_t) threads;
	uint64_t queued_bytes;

	// The lock covers what follows. A job that is started and not done is its thread's alone.
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_result;
	size_t taken, started, added; // Jobs so far. Each is at most the next.
	bool is_ending;
	struct slot slots[];
};

size_t read_ahead_usual_threads(void)
{
	cpu_set_t cores;

	// It fails on a machine with more cores than the set holds.
	return sched_getaffinity(0, sizeof(cores), &cores) ? MOST_THREADS
							   : MIN(CPU_COUNT(&cores), MOST_THREADS);
}

// Naming perf's samples is for one thread at a time.
static int leave_unread(const struct extra_format *format, struct reading *reading,
			struct bytes file)
{
	(void)format, (void)reading, (void)file;
	return -EAGAIN;
}

static uint64_t size_of(const struct read_job *job)
{
	return job->file ? job->file->size : job->bytes.size;
}

static bool load(const char *path, struct bytes *ret)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct error ignored;
	struct stat status;

	if (descriptor < 0)
		return false;
	bool is_loaded = !fstat(descriptor, &status) && S_ISREG(status.st_mode) &&
			 (uint64_t)status.st_size <= LARGEST_FILE &&
			 !profile_load_bytes(descriptor, ret, &ignored);

	close(descriptor);
	return is_loaded;
}

static void read_job(struct read_options options, struct read_job *job)
{
	struct bytes bytes = job->bytes;
	struct error ignored;

	if (!size_of(job) || size_of(job) > LARGEST_FILE ||
	    (job->file && !load(job->file->path, &bytes)))
		return;
	options.most_memory = BASE_MEMORY + MEMORY_PER_FILE_BYTE * bytes.size;
	job->is_read = !profile_read(bytes, &options, &job->result, &ignored);
	if (job->file)
		free(bytes.data);
}

// Is called with the lock, and gives it up meanwhile.
static void do_next(struct read_ahead *ahead)
{
	struct slot *slot = &ahead->slots[ahead->started++ % ahead->capacity];

	pthread_mutex_unlock(&ahead->lock);
	read_job(ahead->options, &slot->job);
	pthread_mutex_lock(&ahead->lock);
	slot->is_done = true;
	pthread_cond_signal(&ahead->has_result);
}

static void *work(void *context)
{
	struct read_ahead *ahead = context;

	pthread_mutex_lock(&ahead->lock);
	while (!ahead->is_ending) {
		if (ahead->started < ahead->added)
			do_next(ahead);
		else
			pthread_cond_wait(&ahead->has_work, &ahead->lock);
	}
	pthread_mutex_unlock(&ahead->lock);
	return NULL;
}

// If none can be started, the caller does all the work.
static void start_thread(struct read_ahead *ahead)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, work, ahead))
		ahead->thread_limit = ahead->threads.count;
	else
		vec_push(&ahead->threads, thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct read_ahead *read_ahead_create(const struct read_options *options, size_t threads)
{
	size_t capacity = threads > 1 ? JOBS_PER_THREAD * threads : 1;
	struct read_ahead *ahead = xcalloc(1, sizeof(*ahead) + capacity * sizeof(struct slot));

	ahead->perf = (struct extra_format){ perf_files(0, NULL).format.recognises, leave_unread };
	ahead->options = *options;
	ahead->options.extra = &ahead->perf;
	ahead->thread_limit = threads - 1;
	ahead->capacity = capacity;
	pthread_mutex_init(&ahead->lock, NULL);
	pthread_cond_init(&ahead->has_work, NULL);
	pthread_cond_init(&ahead->has_result, NULL);
	return ahead;
}

void read_ahead_destroy(struct read_ahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->is_ending = true;
	pthread_cond_broadcast(&ahead->has_work);
	pthread_mutex_unlock(&ahead->lock);
	vec_each(thread, &ahead->threads)
		pthread_join(*thread, NULL);
	for (; ahead->taken < ahead->added; ahead->taken++) {
		struct read_job *job = &ahead->slots[ahead->taken % ahead->capacity].job;

		profile_destroy(job->result.profile);
		free(job->bytes.data);
		free(job->url);
	}
	pthread_cond_destroy(&ahead->has_result);
	pthread_cond_destroy(&ahead->has_work);
	pthread_mutex_destroy(&ahead->lock);
	vec_free(&ahead->threads);
	free(ahead);
}

bool read_ahead_is_full(const struct read_ahead *ahead)
{
	return ahead->added - ahead->taken == ahead->capacity ||
	       ahead->queued_bytes > MOST_QUEUED_BYTES;
}

void read_ahead_add(struct read_ahead *ahead, const struct read_job *job)
{
	ahead->queued_bytes += size_of(job);
	pthread_mutex_lock(&ahead->lock);
	ahead->slots[ahead->added++ % ahead->capacity] = (struct slot){ .job = *job };
	pthread_mutex_unlock(&ahead->lock);
	pthread_cond_signal(&ahead->has_work);
	// One file needs no thread.
	if (ahead->threads.count < MIN(ahead->thread_limit, ahead->added - ahead->taken - 1))
		start_thread(ahead);
}

bool read_ahead_take(struct read_ahead *ahead, struct read_job *ret)
{
	struct slot *oldest = &ahead->slots[ahead->taken % ahead->capacity];

	if (ahead->taken == ahead->added)
		return false;
	pthread_mutex_lock(&ahead->lock);
	if (ahead->started == ahead->taken) {
		ahead->started++;
		oldest->is_done = true;
	}
	while (!oldest->is_done) {
		if (ahead->started < ahead->added)
			do_next(ahead);
		else
			pthread_cond_wait(&ahead->has_result, &ahead->lock);
	}
	*ret = oldest->job;
	ahead->taken++;
	pthread_mutex_unlock(&ahead->lock);
	ahead->queued_bytes -= size_of(ret);
	return true;
}
