#include "collector/runtimes/node/node.h"

#include "collector/binary/contents.h"
#include "collector/runtimes/generated/generated.h"
#include "collector/runtimes/host/host.h"
#include "collector/runtimes/host/waits.h"
#include "collector/runtimes/node/compiled.h"
#include "collector/runtimes/node/frames.h"
#include "collector/runtimes/node/regexps.h"
#include "collector/runtimes/node/turns.h"
#include "collector/unwind/rules.h"
#include "common/base/clock.h"

#include <errno.h>
#include <sys/param.h>

#define CODE_SIZE_MIN (8u << 20) // V8 alone has more.
// Names can be read only while the process lives, so passes come faster while new ones turn up.
#define EAGER_GAP (4 * MILLISECOND)
#define EAGER_PASSES_IN_A_LIFE 250 // An older process is less likely to end just then.
#define EAGER_TIME (100 * MILLISECOND)
#define INTERPRETER_RETURNS_MAX 10000

#define UNREAD "[unknown JavaScript]"
#define CURE                                                                                       \
	" Or start Node with --perf-basic-prof-only-functions --interpreted-frames-native-stack."
#define UNKNOWN_NOTE                                                                               \
	"JavaScript frames have no names, because ringside does not know this build of V8. Use a " \
	"64-bit Node 18 to 26 without pointer compression." CURE
#define UNREADABLE_NOTE                                                                            \
	"JavaScript frames have no names, because Node's memory could not be read. That needs "    \
	"the right to trace the process; see 'ringside doctor PID'." CURE
#define HEAP_NOTE                                                                                  \
	"The JavaScript objects of Node are not seen, only its native heap, which holds each "     \
	"Buffer. 'node --heap-prof' samples the objects."

struct node {
	struct guide guide;
	struct runtime_host *host;
	struct process *process;
	struct generated *generated;
	struct v8 v8;
	struct functions functions;
	struct interpreted interpreted;
	struct compiled compiled;
	struct native_code native;
	struct turns turns;
	struct table interpreter_returns; // Addresses that have been seen to be the interpreter's.
	int64_t eager_until;
	size_t known_count;
	uint32_t noted_segment;
	bool is_readable;
};

static uint64_t made_up(struct node *node, const char *name, enum frame_kind kind)
{
	return named_code_offset(named_code_add(node->functions.names,
						&(struct code_name){ .name = name, .kind = kind }),
				 0);
}

static uint64_t name_bytecode(struct node *node, const struct bytecode_frame *frame)
{
	return interpreted_frame(&node->interpreted, &node->functions, &node->v8, frame);
}

// A builtin's frame may look like the interpreter's, and then keeps its native name.
static uint64_t name_interpreted(struct node *node, const struct raw_stack *stack,
				 const struct position *position)
{
	uint64_t pc = position->registers.values[REGISTER_PC];
	struct bytecode_frame frame;

	if (!position->is_return || !frames_read_interpreted(&node->v8, stack, position, &frame))
		return 0;
	uint64_t found = name_bytecode(node, &frame);

	if (found && node->interpreter_returns.count < INTERPRETER_RETURNS_MAX)
		table_put(&node->interpreter_returns, pc, true);
	if (!found && table_get(&node->interpreter_returns, pc))
		return made_up(node, UNREAD, FRAME_SYNTHETIC);
	return found;
}

// Such code is told only by the address of its bytecode, so across a collection the frame must
// agree.
static uint64_t name_baseline(struct node *node, const struct raw_stack *stack,
			      const struct position *position, const struct known_code *known)
{
	struct bytecode_frame frame;

	frames_read(stack, position, &frame);
	if (frame.bytecode != known->code.details &&
	    !sighting_shares_phase(&node->v8, &known->seen))
		return 0;
	frame.bytecode = known->code.details;
	uint64_t found = name_bytecode(node, &frame);

	frame.closure = frames_entered_closure(stack);
	return found ?: name_bytecode(node, &frame);
}

// Nothing in its code tells one from another, so a name is good for one phase of the heap.
static uint64_t name_regexp(struct node *node, const struct raw_stack *stack,
			    const struct position *position, struct known_code *known)
{
	uint64_t frame;

	if (!sighting_shares_phase(&node->v8, &known->seen))
		return 0;
	if (known->regexp.phase == known->seen.phase)
		return known->regexp.frame;
	if (!regexp_frame(node->functions.names, &node->v8, &known->code,
			  frames_regexp(stack, position), &frame) ||
	    !sighting_still_holds(&node->v8, &known->seen))
		return 0;
	known->regexp.phase = known->seen.phase;
	return known->regexp.frame = frame;
}

// Fails for an address that is in no file.
static bool native_frame(const struct node *node, uint64_t address, struct frame *frame)
{
	struct frame found;

	found.binary = address_space_find(node->process->space, address, &found.offset);
	if (!found.binary || !binary_elf(found.binary))
		return false;
	*frame = found;
	return true;
}

static bool is_in_file(const struct node *node, uint64_t address)
{
	return native_frame(node, address, &(struct frame){ 0 });
}

static struct known_code *find_code(struct node *node, uint64_t address,
				    const struct bytecode_frame *frame)
{
	if (!node->is_readable || is_in_file(node, address))
		return NULL;
	return compiled_find(&node->compiled, &node->functions, &node->v8, address, frame);
}

static bool advise(struct guide *guide, uint64_t pc, bool is_return, struct advice *advice)
{
	struct node *node = (struct node *)guide;
	struct known_code *known = find_code(node, pc - is_return, NULL);
	const struct compiled_site *site =
		known ? compiled_site(&node->compiled, known, pc, is_return) : NULL;

	if (site)
		*advice = site->advice;
	return site;
}

// Code that no code object holds: a builtin, WebAssembly, or code that has gone since.
static uint64_t name_other(struct node *node, const struct raw_stack *stack,
			   const struct position *position)
{
	uint64_t address = position->registers.values[REGISTER_PC] - position->is_return;
	uint64_t found = name_interpreted(node, stack, position);
	struct bytecode_frame frame;
	struct frame listed;

	if (found || is_in_file(node, address) ||
	    generated_frame(node->generated, address, &listed))
		return found;
	if (frames_is_webassembly(&node->v8, stack, position))
		return made_up(node, "[WebAssembly]", FRAME_SYNTHETIC);
	return frames_read(stack, position, &frame) && compiled_is_in_heap(&node->compiled, address)
		       ? made_up(node, UNREAD, FRAME_SYNTHETIC)
		       : 0;
}

static uint64_t name_function(struct node *node, const struct raw_stack *stack,
			      const struct position *position, struct known_code *known)
{
	switch (known ? known->code.kind : CODE_OTHER) {
	case CODE_BASELINE:
		return name_baseline(node, stack, position, known)
			       ?: made_up(node, UNREAD, FRAME_SYNTHETIC);
	case CODE_OPTIMISED:
		return known->origins.first_line;
	case CODE_REGULAR_EXPRESSION:
		return name_regexp(node, stack, position, known)
			       ?: made_up(node, "[regular expression]", FRAME_SYNTHETIC);
	default:
		return name_other(node, stack, position);
	}
}

static size_t name(struct guide *guide, const struct raw_stack *stack,
		   const struct position *position, struct frame *frames, size_t limit)
{
	struct node *node = (struct node *)guide;
	uint64_t pc = position->registers.values[REGISTER_PC];
	struct bytecode_frame frame;

	if (!node->is_readable)
		return 0;
	frames_read(stack, position, &frame);
	struct known_code *known = find_code(node, pc - position->is_return, &frame);
	uint64_t function = name_function(node, stack, position, known);

	// Naming a builtin here spares the search for a perf map.
	if (!function)
		return native_frame(node, pc - position->is_return, frames);
	if (!known || known->code.kind != CODE_OPTIMISED) {
		frames[0] = (struct frame){ node->functions.names, function };
		return 1;
	}
	const struct compiled_site *site =
		compiled_site(&node->compiled, known, pc, position->is_return);
	uint64_t unread[] = { site ? 0 : made_up(node, UNREAD, FRAME_SYNTHETIC), function };
	size_t count = MIN(site ? site->count : ARRAY_SIZE(unread), limit);

	for (size_t i = 0; i < count; i++)
		frames[i] =
			(struct frame){ node->functions.names, site ? site->frames[i] : unread[i] };
	return count;
}

// A blocked thread's stack has the time of the pass, but has only just been copied.
static struct guide *guide(void *state, int64_t time)
{
	struct node *node = state;
	struct v8 *v8 = &node->v8;

	v8->sample.is_blocked = time == host_now(node->host);
	v8->sample.time = v8->sample.is_blocked ? clock_now() : time;
	v8->memory.epoch = MAX(v8->memory.epoch, MAX(host_now(node->host), v8->sample.time));
	return &node->guide;
}

static void mend_stack(void *state, struct unwound_stack *stack)
{
	struct node *node = state;

	// JavaScript has no locks. This is Atomics.wait(), or a thread that has nothing to do.
	if (wait_is_for_signal(stack))
		stack->state = STATE_SLEEPING;
	if (!node->v8.layout.is_known)
		return;
	if (native_code_collects(&node->native, stack))
		stack->state = STATE_GC;
	if (stack->state == STATE_GC && native_code_collects_all(&node->native, stack))
		node->v8.collection_sampled_at = node->v8.sample.time;
	if (node->is_readable && stack->thread)
		turns_note_stack(&node->turns, &node->native, stack);
}

// Node goes by many names, being built into other programs.
static bool recognises(const struct mapping *mapping)
{
	return mapping->inode && mapping->end - mapping->start >= CODE_SIZE_MIN;
}

static bool refuses_reads(const struct process *process, uint64_t address)
{
	char byte;

	errno = 0;
	return !process_read_memory(process, address, &byte, 1) &&
	       (errno == EPERM || errno == ENOSYS);
}

static void *start(struct runtime_host *host, const struct mapping *mapping)
{
	struct process *process = host->process;
	uint64_t offset;
	struct binary *binary = address_space_find(process->space, mapping->start, &offset);
	struct layout layout = binary ? layout_of(binary) : (struct layout){ 0 };

	if (!layout.is_v8)
		return NULL;
	struct node *node = xcalloc(1, sizeof(*node));

	*node = (struct node){ .guide = { .advise = advise, .name = name },
			       .host = host,
			       .process = process,
			       .generated = generated_of(host),
			       .v8 = { .memory = { .process = process, .epoch = clock_now() },
				       .layout = layout },
			       .functions.names = named_code_create("node"),
			       .functions.scripts.process = process,
			       .turns.host = host,
			       .eager_until = host_now(host) + EAGER_TIME };
	node->is_readable = layout.is_known && !refuses_reads(process, mapping->start);
	if (node->is_readable)
		heaps_discover(&node->v8);
	if (layout.is_known)
		native_code_read(&node->native, binary);
	rules_of(binary)->keeps_frame_pointers = true; // V8's builtins.
	generated_set_language(node->generated, "node");
	if (!node->is_readable)
		generated_set_unlisted_note(node->generated,
					    layout.is_known ? UNREADABLE_NOTE : UNKNOWN_NOTE);
	return node;
}

static void forget_names(struct node *node)
{
	interpreted_forget(&node->interpreted);
	compiled_forget(&node->compiled);
	scripts_forget(&node->functions.scripts);
	binary_unref(node->functions.names);
}

static void note_heap(struct node *node)
{
	struct output *output = node->process->output;

	if (!node->host->options->alloc_interval ||
	    !output_is_new_segment(output, &node->noted_segment))
		return;
	batch_note(output->batch, HEAP_NOTE);
}

static int64_t next_pass(const struct node *node, int64_t now)
{
	if (now < node->v8.missed_at + EAGER_TIME)
		return now + EAGER_GAP;
	if (now >= node->eager_until)
		return INT64_MAX;
	return now + MAX(EAGER_GAP, (now - node->process->image_at) / EAGER_PASSES_IN_A_LIFE);
}

static int64_t end_pass(void *state)
{
	struct node *node = state;
	int64_t now = host_now(node->host);
	size_t known_count = node->interpreted.owners.count + node->compiled.known.count;

	if (known_count != node->known_count)
		node->eager_until = now + EAGER_TIME;
	node->known_count = known_count;
	if (named_code_is_large(node->functions.names)) {
		forget_names(node);
		node->functions.names = named_code_create("node");
	}
	heaps_end_pass(&node->v8, now);
	note_heap(node);
	int64_t due = turns_step(&node->turns);

	return MIN(due, next_pass(node, now));
}

static void end_thread(void *state, struct thread *thread, int64_t time)
{
	turns_end_thread(&((struct node *)state)->turns, thread, time);
}

static void end(void *state, bool is_exec, int64_t time)
{
	struct node *node = state;

	(void)is_exec;
	turns_end(&node->turns, time);
	forget_names(node);
	table_free(&node->interpreter_returns);
	table_free_with_values(&node->v8.heaps.by_address);
	memory_cache_free(&node->v8.memory);
	free(node);
}

const struct runtime node_runtime = {
	.recognises = recognises,
	.start = start,
	.guide = guide,
	.mend_stack = mend_stack,
	.end_pass = end_pass,
	.end_thread = end_thread,
	.end = end,
};
