#include "collector/modes/cpu.h"

#include "collector/modes/waiter.h"
#include "collector/os/remote_memory.h"
#include "collector/sources/perf_rings.h"
#include "common/base/clock.h"
#include "common/wire/records.h"

#define DELIVERY_MAX (200 * MICROSECOND)
#define CACHE_LINE 64
#define PREFETCH_MAX (8u << 10)

// What a thread's next sample is compared with.
struct recent_samples {
	int64_t weighed_at;
	uint64_t missing_page; // The latest at which a copy of the kernel's ended.
	struct {               // The last whole stack that the agent gave.
		uint64_t sp;
		struct batch_index stack;
	} whole;
	struct interruption {
		int64_t time;
		uint64_t pc, sp;
		bool is_agents;
		struct batch_index tally; // Zeros if it got none.
	} last;
};

static void note_duration(uint64_t ns, uint64_t *count, uint64_t *sum, uint64_t *longest)
{
	++*count;
	*sum += ns;
	*longest = ns > *longest ? ns : *longest;
}

// The kernel copies less of a stack than the agent does. If the thread's last whole stack had the
// same stack pointer, and the same callers as far as the cut one goes, it has the rest.
static uint32_t finish_from_latest(const struct thread *thread, uint64_t sp,
				   const struct unwound_stack *cut)
{
	const struct stack_node *nodes = thread_batch(thread)->nodes.items;
	struct batch_index whole = thread->recent_samples->whole.stack;

	if (whole.batch_serial != thread_batch(thread)->serial ||
	    thread->recent_samples->whole.sp != sp)
		return 0;
	uint32_t caller = nodes[whole.index].caller;

	for (uint32_t i = 1, node = caller; i + 1 < cut->count; i++, node = nodes[node].caller)
		if (nodes[node].frame.binary != cut->frames[i].binary ||
		    nodes[node].frame.offset != cut->frames[i].offset)
			return 0;
	return batch_call(thread_batch(thread), caller, cut->frames[0]);
}

// The kernel's copy ends at a page that the thread has never touched, as in a large buffer. Reading
// it maps the shared page of zeros there, which takes no memory, and later copies go on.
static void map_missing_pages(struct thread *thread, const struct stack_copy *copy)
{
	static char unused[PERF_STACK_COPY_MAX];
	uint64_t end = copy->address + copy->size;

	if (end % PAGE_BYTES || end == thread->recent_samples->missing_page)
		return;
	thread->recent_samples->missing_page = end;
	remote_memory_read(thread->tid, end, unused,
			   sizeof(unused) - MIN(copy->size, sizeof(unused)));
}

// The bytes are in another core's cache. The unwinder would wait for them one frame at a time.
static void prefetch(const struct stack_copy *copy)
{
	for (size_t at = 0; at < copy->size && at < PREFETCH_MAX; at += CACHE_LINE)
		__builtin_prefetch(copy->bytes + at);
}

static bool is_in_agent(const struct frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(basename(binary_path(frames[i].binary)), AGENT_FILE_NAME))
			return true;
	return false;
}

// The mark that stands for a sample's user stack, or MARK_COUNT if it has a real one.
static enum mark mark_instead(const struct thread *thread, const struct sample *sample)
{
	const struct agent *agent = thread->process->agent;

	// The kernel at work for the agent's handler.
	if (sample->perf_id && thread->signal_stack &&
	    sample->stack.registers[REGISTER_SP] - thread->signal_stack < SIGNAL_STACK_SIZE)
		return MARK_PROFILER;
	// Only its agent can see an interpreter's frames.
	if (sample->perf_id && thread_is_signalled(thread) && agent && agent->shared->times_calls)
		return MARK_KERNEL;
	// Inside exit or exec there is no user stack to speak of.
	if (!sample->stack.known || (sample->is_in_kernel && !sample->stack.parts[0].size))
		return MARK_KERNEL;
	return MARK_COUNT;
}

static uint32_t user_stack(struct thread *thread, const struct task_event *event,
			   struct unwound_stack *unwound)
{
	const struct sample *sample = &event->sample;
	struct batch *batch = thread_batch(thread);
	uint64_t sp = sample->stack.registers[REGISTER_SP];
	enum mark mark = mark_instead(thread, sample);

	if (mark != MARK_COUNT)
		return charge_marked_stack(thread, mark);
	int64_t start = clock_now();

	prefetch(&sample->stack.parts[0]);
	*unwound = stack_unwind(thread->process, thread, event, &sample->stack, STATE_UNKNOWN);
	bool is_whole = unwound->end == UNWIND_ROOT;

	note_duration(clock_now() - start, &batch->stats.unwinding_timed,
		      &batch->stats.unwinding_ns, &batch->stats.unwinding_max_ns);
	if (sample->is_in_kernel && unwound->frames[0].binary == mark_frame(MARK_UNKNOWN).binary)
		return charge_marked_stack(thread, MARK_KERNEL);
	// The handler again, on an alternate stack that is the program's.
	if (sample->perf_id && thread->signal_stack && !is_whole &&
	    is_in_agent(unwound->frames, unwound->count))
		return charge_marked_stack(thread, MARK_PROFILER);
	uint32_t stack = 0;

	if (unwound->end == UNWIND_OUT_OF_COPY && sample->perf_id) {
		map_missing_pages(thread, &sample->stack.parts[0]);
		stack = finish_from_latest(thread, sp, unwound);
	}
	if (stack)
		return stack;
	batch->stats.truncated += !is_whole;
	stack = batch_stack(batch, 0, unwound->frames, unwound->count);
	if (is_whole && !sample->perf_id) {
		thread->recent_samples->whole.sp = sp;
		thread->recent_samples->whole.stack = (struct batch_index){ batch->serial, stack };
	}
	return stack;
}

static bool runs_agent(const struct process *process, uint64_t pc)
{
	struct frame frame = { 0 };

	frame.binary = address_space_find(process->space, pc, &frame.offset);
	return frame.binary && is_in_agent(&frame, 1);
}

// An agent's samples already stand for the time that the kernel takes to deliver them. A sample of
// that work, just before or after the agent's own, has the same place in user code or is in the
// handler.
static bool is_delivery(struct accounts *accounts, struct thread *thread,
			const struct task_event *event)
{
	const uint64_t *registers = event->sample.stack.registers;
	struct interruption *last = &thread->recent_samples->last;
	struct batch *batch = thread_batch(thread);
	bool is_close = event->time - last->time < DELIVERY_MAX && last->is_agents == !event->agent;
	bool is_same = is_close && registers[REGISTER_PC] == last->pc &&
		       registers[REGISTER_SP] == last->sp;

	if (!thread_is_signalled(thread))
		return false;
	if (!event->agent && (is_same || mark_instead(thread, &event->sample) == MARK_PROFILER ||
			      (is_close && runs_agent(thread->process, registers[REGISTER_PC]))))
		return true;
	if (is_same && last->tally.batch_serial == batch->serial) {
		struct tally *tally = &batch->tallies.items[last->tally.index];

		accounts_charge(accounts, thread->process, thread,
				(struct charge){ .weight = -tally->weight });
		tally->weight = tally->measures = 0;
	}
	*last = (struct interruption){ event->time, registers[REGISTER_PC], registers[REGISTER_SP],
				       .is_agents = event->agent };
	return false;
}

// Events that stay on their CPUs are settled against their cgroup's account; see scopes/per_cpu.h.
static int64_t final_weight(const struct cpu_mode *cpu, struct thread *thread,
			    const struct task_event *event, int64_t weight)
{
	struct perf_event_set *source = thread_events_source(cpu->events, thread, event);

	weight = rate_limit_weigh(cpu->limit, thread, event, weight,
				  thread ? thread->recent_samples->weighed_at : 0);
	if (!source || !perf_is_per_cpu(source->subject.reach))
		return weight;
	int64_t excess = MIN(source->overcharge, weight / 4);

	source->overcharge -= excess;
	source->charged += weight - excess;
	return weight - excess;
}

void cpu_add_exit_sample(const struct cpu_mode *cpu, struct process *process,
			 const struct task_event *event)
{
	struct batch *batch = process->output->batch;
	int64_t weight = thread_events_weigh(cpu->events, NULL, event);
	enum mark mark = event->sample.is_in_kernel ? MARK_KERNEL : MARK_UNKNOWN;

	if (weight <= 0)
		return;
	uint32_t stack =
		charge_kernel_frames(batch, batch_call(batch, 0, mark_frame(mark)), &event->sample);

	batch->stats.samples++;
	batch->stats.kernel_samples++;
	accounts_charge(cpu->accounts, process, NULL,
			(struct charge){ event->time, final_weight(cpu, NULL, event, weight), stack,
					 STATE_RUNNING });
}

void cpu_add_sample(const struct cpu_mode *cpu, struct thread *thread,
		    const struct task_event *event)
{
	const struct sample *sample = &event->sample;
	struct recent_samples *recent = state_of(thread, recent_samples);
	struct batch *batch = thread_batch(thread);
	struct unwound_stack unwound = { .labels = thread->labels };
	int64_t weight = accounts_are_settled(thread->process, thread)
				 ? 0
				 : thread_events_weigh(cpu->events, thread, event);

	if (weight > 0 && sample->cgroup_id && thread_is_sampled_by_agent(thread)) {
		final_weight(cpu, thread, event, weight); // Its agent's stand for it.
		return;
	}
	if (weight <= 0 || is_delivery(cpu->accounts, thread, event))
		return;
	uint32_t stack = charge_kernel_frames(batch, user_stack(thread, event, &unwound), sample);
	uint32_t tally = (uint32_t)batch->tallies.count;

	batch->stats.samples++;
	if (event->agent) {
		batch->stats.agent_samples++;
		note_duration((uint64_t)sample->copy_ns + unwound.read_ns,
			      &batch->stats.sampling_timed, &batch->stats.sampling_ns,
			      &batch->stats.sampling_max_ns);
	} else {
		batch->stats.kernel_samples++;
	}
	weight = final_weight(cpu, thread, event, weight);
	accounts_charge_labelled(cpu->accounts, thread->process, thread, unwound.labels,
				 (struct charge){ event->time, weight, stack, unwound.state });
	recent->weighed_at = event->time;
	rate_limit_note_sample(cpu->limit, thread,
			       thread_events_source(cpu->events, thread, event));
	if (batch->tallies.count > tally)
		recent->last.tally = (struct batch_index){ batch->serial, tally };
	waiter_note_running(thread, event->time, stack, unwound.labels);
}
