#include "collector/runtimes/jvm/frames.h"

#include "collector/arch/runtimes/host/abi.h"
#include "collector/runtimes/host/host.h"
#include "collector/unwind/trace.h"

// Bytes below an interpreted frame's record.
#define METHOD_SLOT 24
#define BYTECODE_SLOT_IN_8 56

#define LOCALS_SIZE_MAX 512 // For frames_left_compiled().
#define BYTECODE_SIZE_MAX 65536

static size_t read_code(const void *process, uint64_t address, void *bytes, size_t size)
{
	return process_read_memory(process, address, bytes, size);
}

struct advice frames_advice(const struct hotspot *vm, const struct blob *blob, uint64_t pc,
			    bool is_return)
{
	struct code code = { .read = read_code, .source = vm->memory.process };
	struct rule usual = blob->frame_size ? frames_fixed(blob->frame_size) : frames_by_pointer();

	// Called from compiled code, the interpreter moves the stack pointer to make room.
	if (blob->kind == BLOB_INTERPRETER)
		return (struct advice){ { frames_by_pointer() }, .saved_sp = SENDER_SP_SLOT };
	if (is_return)
		return (struct advice){ .rules = { usual } };
	if (blob->kind == BLOB_STUB)
		return (struct advice){ .rules = { trace_to_return(&code, pc, false, UINT64_MAX),
						   usual } };
	if (pc < blob->frame_ready)
		return frames_in_prologue(&code, blob, pc, usual);
	// The stubs at a method's end run with the frame built, or gone, or not yet begun.
	uint64_t left = frames_size_left(&code, pc, blob->frame_size);

	return (struct advice){ .rules = { frames_fixed(left), entry_rule(8) } };
}

bool frames_interpreted(const struct hotspot *vm, const struct raw_stack *stack,
			const struct position *position, struct java_scope *scope)
{
	const struct registers *registers = &position->registers;
	uint64_t fp = registers->values[REGISTER_FP],
		 live = registers->values[HOTSPOT_REGISTER_BYTECODE];

	if (!(registers->known & REGISTER_BIT(REGISTER_FP)) ||
	    !stack_read(stack, fp - METHOD_SLOT, &scope->method))
		return false;
	scope->bytecode = 0;
	stack_read(stack, fp - (vm->version == 8 ? BYTECODE_SLOT_IN_8 : HOTSPOT_BYTECODE_SLOT),
		   &scope->bytecode);
	// The slot is brought up to date only before a call.
	if (!position->is_return && registers->known & REGISTER_BIT(HOTSPOT_REGISTER_BYTECODE) &&
	    live - scope->bytecode + BYTECODE_SIZE_MAX < 2 * BYTECODE_SIZE_MAX)
		scope->bytecode = live;
	return true;
}

uint64_t frames_frozen_pc(struct hotspot *vm, const struct frozen_frame *frame)
{
	return plain_return_address(hotspot_number(vm, frame->sp - 8, 8));
}

// In a chunk, an interpreted frame's pointers into the stack are numbers of words from `base`.
static uint64_t frozen_pointer(struct hotspot *vm, uint64_t base, uint64_t slot)
{
	return base + 8 * hotspot_number(vm, base - slot, 8);
}

bool frames_frozen_step(struct hotspot *vm, uint64_t size, uint64_t end, struct frozen_frame *frame,
			struct java_scope *scope)
{
	struct frozen_frame caller = { frame->own_sp + size, frame->own_sp + size };
	bool is_last = caller.sp + RECORD_SIZE >= end;

	if (!size) {
		uint64_t fp = frozen_pointer(vm, frame->sp - RECORD_SIZE, 0);

		scope->method = hotspot_number(vm, fp - METHOD_SLOT, 8);
		scope->bytecode = hotspot_number(vm, fp - HOTSPOT_BYTECODE_SLOT, 8);
		caller = (struct frozen_frame){ fp + RECORD_SIZE,
						frozen_pointer(vm, fp, SENDER_SP_SLOT) };
		is_last = frozen_pointer(vm, fp, HOTSPOT_LOCALS_SLOT) + 8 >= end;
	}
	if (caller.sp <= frame->sp || caller.sp > end + RECORD_SIZE)
		return false;
	*frame = is_last ? (struct frozen_frame){ end, end } : caller;
	return true;
}

uint64_t frames_left_interpreted(struct hotspot *vm, uint64_t top)
{
	return hotspot_number(vm, top - RECORD_SIZE - METHOD_SLOT, 8);
}

// An interpreted callee has its locals in between, and says where its caller's frame began.
size_t frames_left_compiled(struct hotspot *vm, uint64_t top, uint64_t size,
			    uint64_t pcs[static FROZEN_GUESSES_MAX])
{
	uint64_t sp = top - size;
	size_t count = 0;

	for (uint64_t gap = 0; gap < LOCALS_SIZE_MAX && count < FROZEN_GUESSES_MAX; gap += 8)
		if (!gap || frozen_pointer(vm, sp - gap - RECORD_SIZE, SENDER_SP_SLOT) == sp)
			pcs[count++] = plain_return_address(hotspot_number(vm, sp - gap - 8, 8));
	return count;
}

bool frames_closes_loop(struct hotspot *vm, uint64_t pc)
{
	struct code code = { .read = read_code, .source = vm->memory.process };
	struct instruction instruction;

	return code_decode(&code, pc, &instruction) && instruction.effect == EFFECT_JUMP &&
	       instruction.target < pc;
}
