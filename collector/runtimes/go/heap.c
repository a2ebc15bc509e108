// The layouts are those of runtime/mprof.go.
#include "collector/runtimes/go/heap.h"

#include "collector/os/procfs.h"
#include "collector/os/remote_memory.h"
#include "collector/runtimes/go/calls.h"
#include "collector/runtimes/go/sample_rate.h"
#include "collector/runtimes/host/memory_cache.h"

#include <math.h>
#include <sys/param.h>

#define BUDGET 0.01 // Of a core.
// The buckets go with the process, so the younger it is, the more often they are read.
#define GAP_MIN MILLISECOND
#define GAP_MAX (20 * MILLISECOND)
#define GAPS_IN_A_LIFE 100
#define AMOUNT_MAX 0x1p44 // Of one bucket's change, and of what is alive in it.

enum {
	BUCKETS_MAX = 1 << 18,
	DEPTH_MAX = 1040,
	KIND_MEMORY = 1,
	PLACES_KEPT = 1 << 16,
	NOT_INLINED = 1,
	LOCK_IS_HELD = 3, // Either of these bits.
};

// Its return addresses follow, and then its counts.
struct bucket_head {
	uint64_t next_by_hash, next, kind, hash, size, depth;
};

struct cycle {
	uint64_t allocated, freed, allocated_bytes, freed_bytes;
};

// The first are as of the last collection that has ended. The others have yet to be added to them.
struct bucket_counts {
	struct cycle cycles[4];
};

struct samples {
	uint64_t all, published, freed;
};

struct bucket {
	uint64_t address, size, depth;
	struct samples samples;
	struct heap_site *site; // NULL until it is needed.
	struct amount live;
	int64_t since; // Its objects' lifetime up to here has been counted.
};

struct go_heap {
	struct go_process *go;
	struct sample_rate rate;
	struct sites sites;
	struct memory_cache memory;
	VEC(struct bucket) buckets;
	uint64_t newest;      // The address of the last that has been listed.
	struct table callers; // Answers of inlined_into().
	int64_t due_at, cpu_time;
	bool counts_next; // The first reading of a running process finds what came before us.
	bool missed_some; // In this reading.
	bool has_collected, had_collected;
};

struct go_heap *go_heap_create(struct go_process *go)
{
	struct go_heap *heap = xcalloc(1, sizeof(*heap));

	heap->go = go;
	heap->memory.process = go->process;
	heap->counts_next = go->is_new;
	go_table_find_inlined(&go->program.table);
	return heap;
}

// New buckets are put at the list's head, and none is ever taken out.
static void list_new_buckets(struct go_heap *heap)
{
	const struct go_process *go = heap->go;
	uint64_t newest = go_read_word(&go->reader, go->program.buckets + go->bias);
	size_t known = heap->buckets.count;
	struct bucket_head head;

	if (!newest || known == BUCKETS_MAX)
		return;
	for (uint64_t at = newest; at != heap->newest && heap->buckets.count < BUCKETS_MAX;
	     at = head.next) {
		if (!go_read(&go->reader, at, &head, sizeof(head)) || head.kind != KIND_MEMORY ||
		    head.depth > DEPTH_MAX) {
			heap->buckets.count = known;
			return;
		}
		vec_push(&heap->buckets,
			 (struct bucket){ .address = at, .size = head.size, .depth = head.depth });
	}
	heap->newest = newest;
}

// For an inlined call, the address that the runtime makes up for its caller. Otherwise zero.
static uint64_t inlined_into(struct go_heap *heap, uint64_t return_address)
{
	const struct go_process *go = heap->go;
	uint64_t caller = table_get(&heap->callers, return_address);

	if (!caller) {
		caller = go_inlined_at(&go->program.table, return_address - 1 - go->bias);
		caller = caller ? caller + 1 + go->bias : NOT_INLINED;
		if (heap->callers.count >= PLACES_KEPT)
			table_clear(&heap->callers);
		table_put(&heap->callers, return_address, caller);
	}
	return caller == NOT_INLINED ? 0 : caller;
}

// A frame of ours stands for all the calls that are inlined at it.
static size_t skip_inlined(struct go_heap *heap, const uint64_t *addresses, size_t depth,
			   size_t index)
{
	uint64_t caller = addresses[index++];

	for (int i = 0; i < DEPTH_MAX && (caller = inlined_into(heap, caller)); i++)
		index += index < depth && addresses[index] == caller;
	return index;
}

// As in Go's own profile, the stack ends where the program calls the runtime.
static struct heap_site *find_site(struct go_heap *heap, const struct bucket *bucket)
{
	static const char *const roots[] = { "runtime.goexit",      "runtime.mstart",
					     "runtime.rt0_go",      "runtime.mcall",
					     "runtime.systemstack", NULL };
	struct go_process *go = heap->go;
	struct unwound_stack stack = stack_create();
	uint64_t addresses[DEPTH_MAX];
	size_t first = 0;

	if (!go_read(&go->reader, bucket->address + sizeof(struct bucket_head), addresses,
		     bucket->depth * sizeof(*addresses)))
		return NULL;
	for (size_t i = 0; i < bucket->depth; i = skip_inlined(heap, addresses, bucket->depth, i))
		stack.frames[stack.count++] = go_frame_at(go, addresses[i] - 1);
	while (first < stack.count && go_frame_is_in_runtime(stack.frames[first]))
		first++;
	first = first < stack.count ? first : 0;
	if (!stack.count || !go_frame_is_in(stack.frames[stack.count - 1], roots))
		stack.frames[stack.count++] = mark_frame(MARK_TRUNCATED);
	struct heap_site like = { .identity = task_identity(go->process, NULL),
				  .type_origin = TYPE_GIVEN,
				  .depth = stack.count - first };
	struct heap_site *site = sites_find(&heap->sites, go->process, like, stack.frames + first);

	site->users++;
	return site;
}

static struct samples add_up(const struct bucket_counts *counts)
{
	struct samples samples = { 0, counts->cycles[0].allocated, counts->cycles[0].freed };

	for (size_t i = 0; i < ARRAY_SIZE(counts->cycles); i++)
		samples.all += counts->cycles[i].allocated;
	return samples;
}

// Under a lock, the runtime adds a cycle to the first and only then clears it. If the lock is free
// once the first has been read, and the first is still the same at the end, nothing counts twice.
static bool read_counts(const struct go_process *go, uint64_t address, struct bucket_counts *counts)
{
	const struct thread *thread = process_any_thread(go->process);
	struct {
		struct cycle before;
		uint64_t lock;
		struct bucket_counts counts;
		struct cycle after;
	} copy;
	struct iovec places[] = {
		{ (void *)address, sizeof(copy.before) },
		{ (void *)(go->program.buckets_lock + go->bias), sizeof(copy.lock) },
		{ (void *)address, sizeof(copy.counts) },
		{ (void *)address, sizeof(copy.after) },
	};

	if (!thread || remote_memory_gather(thread->tid, places, ARRAY_SIZE(places), &copy,
					    sizeof(copy)) != sizeof(copy))
		return false;
	*counts = copy.counts;
	return !(copy.lock & LOCK_IS_HELD) &&
	       !memcmp(&copy.before, &copy.after, sizeof(copy.after));
}

// Most have not changed, which the cache tells cheaply. It may have two halves from two moments.
static bool read_samples(struct go_heap *heap, const struct bucket *bucket, struct samples *samples)
{
	uint64_t address =
		bucket->address + sizeof(struct bucket_head) + bucket->depth * sizeof(uint64_t);
	struct bucket_counts counts;

	for (size_t i = 0; i < ARRAY_SIZE(counts.cycles); i++)
		counts.cycles[i].allocated = memory_cache_number(
			&heap->memory, address + i * sizeof(*counts.cycles), sizeof(uint64_t));
	counts.cycles[0].freed =
		memory_cache_number(&heap->memory, address + sizeof(uint64_t), sizeof(uint64_t));
	*samples = add_up(&counts);
	if (!memcmp(samples, &bucket->samples, sizeof(*samples)))
		return heap->has_collected != heap->had_collected;
	if (!read_counts(heap->go, address, &counts)) {
		heap->missed_some = true;
		return false;
	}
	*samples = add_up(&counts);
	return true;
}

// The runtime picks bytes at random, so a small object that is picked stands for many. The count is
// rounded up if its fraction is beyond 1 - `chance`.
static struct amount weigh(const struct go_heap *heap, const struct bucket *bucket,
			   uint64_t samples, double chance)
{
	double size = (double)MAX(bucket->size, 1), rate = (double)heap->rate.bytes;
	double objects = (double)samples * (rate > 1 ? -1 / expm1(-size / rate) : 1);

	objects = MIN(objects, AMOUNT_MAX / size);
	return (struct amount){ llround(objects * size), (int64_t)(objects + chance) };
}

static void set_live(struct go_heap *heap, struct bucket *bucket, struct amount live, int64_t time)
{
	struct amount change = { live.bytes - bucket->live.bytes,
				 live.objects - bucket->live.objects };

	sites_age(&heap->sites, bucket->site, bucket->live.objects, &bucket->since, time);
	if (!output_afford(heap->go->process->output,
			   MAX(change.bytes, 0) + MAX(change.objects, 0)))
		return;
	sites_change_live(&heap->sites, bucket->site, change, time);
	bucket->live = live;
}

static void update(struct go_heap *heap, struct bucket *bucket, struct samples now, int64_t time)
{
	struct output *output = heap->go->process->output;
	uint64_t added = heap->counts_next ? now.all - MIN(now.all, bucket->samples.all) : 0;
	// Until the first collection, nothing is known to be garbage.
	uint64_t alive =
		heap->has_collected ? now.published - MIN(now.freed, now.published) : now.all;

	if (!bucket->site && (added || alive) && !(bucket->site = find_site(heap, bucket)))
		return;
	bucket->samples = now;
	if (!bucket->site)
		return;
	struct amount amount = weigh(heap, bucket, added, drand48());

	if (added && output_afford(output, amount.bytes + amount.objects)) {
		sites_allocate(&heap->sites, bucket->site, amount, time);
		sites_note_change(&heap->sites, bucket->site, time);
		output->batch->stats.heap_samples += MIN(added, (uint64_t)amount.objects);
	}
	set_live(heap, bucket, weigh(heap, bucket, alive, 0.5), time);
}

static void read_buckets(struct go_heap *heap, int64_t time)
{
	bool has_published = false;
	struct samples samples;

	if (!sample_rate_update(&heap->rate, heap->go))
		return;
	heap->memory.epoch++;
	heap->missed_some = false;
	list_new_buckets(heap);
	vec_each(bucket, &heap->buckets)
		if (!heap->has_collected && !has_published && read_samples(heap, bucket, &samples))
			has_published = samples.published;
	heap->has_collected |= has_published;
	vec_each(bucket, &heap->buckets)
		if (read_samples(heap, bucket, &samples))
			update(heap, bucket, samples, time);
	if (heap->missed_some)
		return;
	heap->had_collected = heap->has_collected;
	heap->counts_next = true;
}

int64_t go_heap_step(struct go_heap *heap)
{
	struct process *process = heap->go->process;
	int64_t now = host_now(heap->go->host);

	if (!sites_follow_segment(&heap->sites, process->output) && now < heap->due_at)
		return heap->due_at;
	int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	int64_t cpu_time = procfs_cpu_time(process->pid);
	size_t known = heap->buckets.count;

	if (cpu_time != heap->cpu_time)
		read_buckets(heap, now);
	sites_state(&heap->sites, process, COUNTER_MANAGED_HEAP, now);
	// What new buckets cost does not come again.
	double cost = (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start) * (double)known /
		      (double)MAX(heap->buckets.count, 1);
	int64_t gap = MIN(MAX((now - process->image_at) / GAPS_IN_A_LIFE, GAP_MIN), GAP_MAX);

	heap->cpu_time = cpu_time;
	return heap->due_at = now + MAX(gap, MIN((int64_t)(cost / BUDGET), gap + SECOND));
}

static void settle(struct go_heap *heap, bool is_exec, int64_t time)
{
	struct process *process = heap->go->process;

	// What a process held as it ended belongs only in the profile of that time.
	if (!process_lives(process) &&
	    heap->sites.segment_serial != process->output->segment_serial)
		return;
	sites_follow_segment(&heap->sites, process->output);
	if (!is_exec && process_lives(process))
		read_buckets(heap, time);
	vec_each(bucket, &heap->buckets)
		if (bucket->live.objects)
			set_live(heap, bucket, is_exec ? (struct amount){ 0 } : bucket->live, time);
	sites_state(&heap->sites, process, COUNTER_MANAGED_HEAP, time);
	sample_rate_explain(&heap->rate, heap->go);
	if (heap->buckets.count == BUCKETS_MAX)
		batch_note(process->output->batch,
			   "%s allocates in more than %d ways, and the rest are missing.",
			   process->name, BUCKETS_MAX);
}

void go_heap_flush(struct go_heap *heap, int64_t time)
{
	settle(heap, false, time);
}

void go_heap_destroy(struct go_heap *heap, bool is_exec, int64_t time)
{
	if (!heap)
		return;
	settle(heap, is_exec, time);
	if (!is_exec)
		sample_rate_restore(&heap->rate, heap->go);
	sites_free(&heap->sites);
	memory_cache_free(&heap->memory);
	vec_free(&heap->buckets);
	table_free(&heap->callers);
	free(heap);
}
