#include "tools/report/health.h"

#include "tools/cli/units.h"

// A few stacks are always cut: a thread can be caught in code that has no unwind information.
#define TOLERATED_TRUNCATED 0.01

static void add_loss(sentences *list, uint64_t count, const char *why)
{
	if (count)
		vec_push(list, xasprintf("%s %s lost: %s", format_count((int64_t)count).text,
					 count == 1 ? "sample was" : "samples were", why));
}

sentences health_warnings(const struct profile_figures *figures)
{
	sentences list = { 0 };

	add_loss(
		&list, figures->lost_agent_ring,
		"the collector fell behind, and the agent's rings filled. Lower --hz, or leave the "
		"collector a core.");
	add_loss(
		&list, figures->lost_kernel_ring,
		"the collector fell behind, and the kernel's rings filled. Lower --hz, or leave the "
		"collector a core.");
	add_loss(
		&list, figures->lost_damaged,
		"the records made no sense. The program may be writing to memory that is not its own.");
	add_loss(&list, figures->lost_writing,
		 "the output could not keep up. Write to a faster disk.");
	if (figures->stalls)
		vec_push(&list,
			 xasprintf("The collector stalled %s %s, for up to %s. The machine was "
				   "overloaded, or the collector was stopped.",
				   format_count((int64_t)figures->stalls).text,
				   figures->stalls == 1 ? "time" : "times",
				   format_duration((int64_t)figures->stall_max_ns).text));
	if ((double)figures->truncated > TOLERATED_TRUNCATED * (double)figures->samples)
		vec_push(&list,
			 xasprintf("%s of the stacks do not reach their root, so their callers' "
				   "totals are too low. They are under [truncated].",
				   format_percent((double)figures->truncated,
						  (double)figures->samples)
					   .text));
	return list;
}

void sentences_free(sentences *list)
{
	vec_each(sentence, list)
		free(*sentence);
	vec_free(list);
}
