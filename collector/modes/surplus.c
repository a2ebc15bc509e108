#include "collector/modes/surplus.h"

#include <sys/param.h>

static bool is_cpu_time_of(const struct batch *batch, const struct process *process,
			   const struct tally *tally)
{
	return (tally->measures & MEASURE_BIT(MEASURE_CPU)) &&
	       (!process || batch->identities.items[tally->identity].task.pid == process->pid);
}

int64_t surplus_take_back(struct batch *batch, struct process *process, int64_t surplus)
{
	int64_t unwritten = 0, sum = 0;

	if (surplus <= 0)
		return 0;
	vec_each(tally, &batch->tallies)
		unwritten += is_cpu_time_of(batch, process, tally) ? tally->weight : 0;
	double share = (double)surplus / (double)MAX(unwritten, 2 * surplus);

	vec_each(tally, &batch->tallies) {
		if (!is_cpu_time_of(batch, process, tally))
			continue;
		int64_t taken = (int64_t)((double)tally->weight * share);
		int tid = batch->identities.items[tally->identity].task.tid;
		struct thread *thread = process ? process_thread(process, tid) : NULL;

		tally->weight -= taken;
		sum += taken;
		if (thread)
			thread->cpu.charged -= taken;
	}
	return sum;
}
