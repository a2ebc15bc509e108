#include "collector/runtimes/host/parked.h"

#include "collector/os/procfs.h"

#include <sys/param.h>

#define PASS_GAP (20 * MILLISECOND) // Without tasks, it is looked at only while it is busy.
#define PENDING_MAX (500 * MILLISECOND)
#define SLOWED_GAP_MAX (200 * MILLISECOND)
#define LOOKS_AVERAGED 16

struct wait {
	struct labels *labels;
	double tasks; // How many it stands for.
	size_t first, count;
};

struct parked {
	VEC(struct wait) waits;
	VEC(struct frame) frames;
	double budget, mean_cost;
	int64_t charged_until, seen_at, due_at;
	int64_t cpu_time; // While the process uses none, its tasks stay where they are.
	bool has_all, is_empty;
};

static unsigned process_count;

struct parked *parked_create(double budget)
{
	struct parked *parked = xcalloc(1, sizeof(*parked));

	parked->budget = budget;
	process_count++;
	return parked;
}

void parked_charge(struct parked *parked, struct process *process, int64_t until)
{
	if (!parked || until < parked->charged_until)
		return;
	double time = (double)(until - parked->charged_until);

	vec_each(wait, &parked->waits) {
		if (!output_afford_parked(process->output, time * wait->tasks))
			break;
		uint32_t stack = batch_stack(process->output->batch, 0,
					     parked->frames.items + wait->first, wait->count);

		charge_tally(process, NULL, wait->labels, MEASURE_BIT(MEASURE_WALL),
			     (struct charge){ until, (int64_t)(time * wait->tasks), stack,
					      STATE_AWAITING });
	}
	parked->charged_until = until;
}

static void forget(struct parked *parked)
{
	vec_each(wait, &parked->waits)
		labels_unref(wait->labels);
	vec_each(frame, &parked->frames)
		binary_unref(frame->binary);
	parked->waits.count = parked->frames.count = 0;
}

void parked_destroy(struct parked *parked, struct process *process, int64_t time)
{
	if (!parked)
		return;
	parked_charge(parked, process, time);
	forget(parked);
	vec_free(&parked->waits);
	vec_free(&parked->frames);
	free(parked);
	process_count--;
}

void parked_add(struct parked *parked, struct labels *labels, double tasks,
		const struct frame *frames, size_t count)
{
	vec_push(&parked->waits,
		 (struct wait){ labels_ref(labels), tasks, parked->frames.count, count });
	for (size_t i = 0; i < count; i++)
		vec_push(&parked->frames,
			 (struct frame){ binary_ref(frames[i].binary), frames[i].offset });
}

int64_t parked_step(struct parked *parked, const struct runtime_host *host, parked_look *look,
		    void *context)
{
	struct process *process = host->process;
	int64_t now = host_now(host);

	if (now < parked->due_at)
		return parked->is_empty ? INT64_MAX : parked->due_at;
	int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	int64_t cpu_time = procfs_cpu_time(process->pid);
	int64_t gap_max = parked->is_empty ? PASS_GAP : INT64_MAX;

	// Whatever has changed did so half way since the last look, on average.
	if (cpu_time != parked->cpu_time || !parked->has_all) {
		parked_charge(
			parked, process,
			now - (parked->seen_at ? MIN(now - parked->seen_at, gap_max) / 2 : 0));
		forget(parked);
		parked->has_all = look(context, parked);
	} else if (now - parked->charged_until > PENDING_MAX) {
		parked_charge(parked, process, now);
	}
	int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;

	// If the gap followed one look's cost, what is dear to look at would count for longer.
	parked->mean_cost += ((double)cost - parked->mean_cost) / LOOKS_AVERAGED;
	double interval = (double)SECOND / host->options->wall_hz;
	double gap = MAX(MAX(interval, MIN(interval * host->wall_slowdown, SLOWED_GAP_MAX)),
			 parked->mean_cost * process_count / parked->budget);

	parked->cpu_time = cpu_time;
	parked->seen_at = now;
	parked->is_empty = !parked->waits.count && parked->has_all;
	// The gaps vary, so as not to keep step with a task that sleeps by the clock.
	parked->due_at = now + (int64_t)(gap * (0.75 + drand48() / 2));
	return parked->is_empty ? INT64_MAX : parked->due_at;
}

size_t parked_choose(size_t count, size_t most, size_t *stride)
{
	*stride = MAX((count + most - 1) / most, 1);
	return lrand48() % *stride;
}
