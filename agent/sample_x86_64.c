// The signal handler: copies the registers and the used part of the stack into a ring.
#include "agent/agent.h"

#include <pthread.h>
#include <sys/uio.h>

// The end of a coroutine's stack is unknown, so most of a longer copy would be other data.
#define FOREIGN_COPY_MAX (64u << 10)
#define USUAL_STACK_SIZE (8u << 20)

static const uint8_t context_index[REGISTER_COUNT] = {
	REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
	REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
};

static size_t at_most(size_t size, size_t limit)
{
	return size < limit ? size : limit;
}

// How much of the thread's own stack lies above `sp`; zero if `sp` is somewhere else.
static size_t own_stack_above(uintptr_t sp)
{
	return sp >= this_thread.stack_low && sp < this_thread.stack_high
		       ? this_thread.stack_high - sp
		       : 0;
}

// Of a thread that we did not see start, only the top of the stack is known: the main thread's is
// where the program began, and any other has its descriptor there.
static size_t foreign_stack_above(uintptr_t sp)
{
	size_t size = at_most((uintptr_t)__libc_stack_end + sizeof(long) - sp, pthread_self() - sp);

	if (this_thread.stack_high || size > USUAL_STACK_SIZE)
		return FOREIGN_COPY_MAX;
	return at_most(size, STACK_COPY_MAX);
}

// The outermost signal frame on an alternate stack knows where the thread's own stack was left. It
// starts with the same return address as ours, just before its context.
static uintptr_t interrupted_sp(const ucontext_t *ours, uintptr_t sp, uintptr_t top)
{
	uintptr_t restorer = ((const uintptr_t *)ours)[-1];

	for (uintptr_t at = (top - offsetof(ucontext_t, uc_sigmask)) & ~15ul; at > sp + 8;
	     at -= 16) {
		const ucontext_t *outer = (const ucontext_t *)at;

		if (((const uintptr_t *)at)[-1] == restorer &&
		    own_stack_above(outer->uc_mcontext.gregs[REG_RSP]))
			return outer->uc_mcontext.gregs[REG_RSP];
	}
	return 0;
}

// The kernel makes this copy and stops where the memory ends. Catching a fault instead would mean
// standing between the program and its SIGSEGV handler.
static size_t append_foreign_stack(struct writer *writer, uintptr_t sp, size_t size)
{
	size_t first = ring_unwrapped(&writer->ring, writer->end, size);
	struct iovec to[] = { { ring_at(&writer->ring, writer->end), first },
			      { writer->ring.data, size - first } };
	struct iovec from = { (void *)sp, size };
	long got = agent_syscall(SYS_process_vm_readv, thread_id(), to, 2, &from, 1, 0);

	got = got < 0 ? 0 : got;
	writer->end += got;
	return got;
}

static void take_sample(const ucontext_t *context, int64_t weight)
{
	struct sample_record sample = { .weight = weight };
	struct writer writer;

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		sample.registers[i] = context->uc_mcontext.gregs[context_index[i]];
	uintptr_t sp = sample.registers[REGISTER_SP];
	uintptr_t alternate = (uintptr_t)context->uc_stack.ss_sp;
	size_t known = own_stack_above(sp);

	if (sp - alternate < context->uc_stack.ss_size) {
		known = alternate + context->uc_stack.ss_size - sp;
		sample.parts[1].address = interrupted_sp(context, sp, sp + known);
	}
	sample.parts[0].address = sp;
	sample.parts[0].size =
		at_most(known ? at_most(known, STACK_COPY_MAX) : foreign_stack_above(sp),
			api_before_stack(true, sp));
	sample.parts[1].size = at_most(own_stack_above(sample.parts[1].address),
				       STACK_COPY_MAX - sample.parts[0].size);

	if (!writer_claim(&writer, sizeof(sample), sample.parts[0].size + sample.parts[1].size)) {
		agent.link->mapping->lost_samples++;
		agent.link->mapping->lost_ns += weight;
		return;
	}
	if (known || !sample.parts[0].size)
		writer_append(&writer, (const void *)sp, sample.parts[0].size);
	else
		sample.parts[0].size = append_foreign_stack(&writer, sp, sample.parts[0].size);
	if (sample.parts[1].size)
		writer_append(&writer, (const void *)sample.parts[1].address, sample.parts[1].size);
	writer_publish(&writer, RECORD_SAMPLE, &sample.record, sizeof(sample));
}

bool write_call(unsigned type, struct call_record *record, size_t size,
		const struct call_frame *frame, const char *text)
{
	if (!writer_has_spare_room()) // Before a runtime's library writes its part.
		return false;
	uintptr_t sp = (uintptr_t)(frame + 1);
	size_t known = at_most(own_stack_above(sp), STACK_COPY_MAX);
	size_t most = at_most(known ? known : foreign_stack_above(sp), api_before_stack(false, sp));
	struct writer writer;

	if (!writer_claim(&writer, size, most + RING_RESERVE))
		return false;
	if (known)
		writer_append(&writer, (const void *)sp, most);
	record->stack_size = known ? most : append_foreign_stack(&writer, sp, most);
	record->pc = frame->pc;
	record->sp = sp;
	record->fp = frame->fp;
	writer_append_text(&writer, text);
	writer_publish(&writer, type, &record->record, size);
	return true;
}

void on_signal(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	if (actions_is_for_program(info)) {
		actions_forward(info, context);
		return;
	}
	int64_t weight = trigger_weigh(info);

	if (weight)
		take_sample(context, weight);
}
