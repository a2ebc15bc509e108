#include "collector/runtimes/node/frames.h"

#include "collector/arch/runtimes/host/abi.h"
#include "collector/runtimes/node/positions.h"

// Words below the frame record.
enum slot {
	SLOT_CONTEXT = 1, // In any other frame than JavaScript's, twice the frame's type.
	SLOT_CLOSURE,
	SLOT_ARGUMENT_COUNT,
	SLOT_BYTECODE,
	SLOT_OFFSET, // Baseline code has its feedback here, or in the next.
	SLOT_FEEDBACK,
};

#define ARGUMENTS_MAX (1 << 20)
#define HANDLER_FRAME_MAX 32

static uint64_t slot(const struct raw_stack *stack, const struct position *position, enum slot slot)
{
	uint64_t fp = position->registers.values[REGISTER_FP], value = 0;

	if (position->registers.known & REGISTER_BIT(REGISTER_FP))
		stack_read(stack, fp - sizeof(value) * slot, &value);
	return value;
}

bool frames_read(const struct raw_stack *stack, const struct position *position,
		 struct bytecode_frame *frame)
{
	frame->bytecode = slot(stack, position, SLOT_BYTECODE);
	frame->closure = slot(stack, position, SLOT_CLOSURE);
	frame->feedback[0] = slot(stack, position, SLOT_FEEDBACK);
	frame->feedback[1] = slot(stack, position, SLOT_OFFSET);
	frame->offset = NO_POSITION;
	return is_object(slot(stack, position, SLOT_CONTEXT)) && is_object(frame->closure) &&
	       slot(stack, position, SLOT_ARGUMENT_COUNT) < ARGUMENTS_MAX;
}

// The slot is brought up to date only before a call. A bytecode's handler has the offset in a
// register.
static int64_t live_offset(const struct raw_stack *stack, const struct position *position,
			   uint64_t bytecode)
{
	register_mask needed =
		REGISTER_BIT(V8_REGISTER_OFFSET) | REGISTER_BIT(V8_REGISTER_BYTECODE);
	uint64_t below = position->registers.values[REGISTER_SP] - stack->registers[REGISTER_SP];

	return (stack->known & needed) == needed && below <= HANDLER_FRAME_MAX &&
			       stack->registers[V8_REGISTER_BYTECODE] == bytecode &&
			       stack->registers[V8_REGISTER_OFFSET] <= INT32_MAX
		       ? (int64_t)stack->registers[V8_REGISTER_OFFSET]
		       : 0;
}

bool frames_read_interpreted(const struct v8 *v8, const struct raw_stack *stack,
			     const struct position *position, struct bytecode_frame *frame)
{
	// The offset counts from the bytecode's pointer, and is one less as the function starts.
	int64_t first = (int64_t)v8_constant(v8, AT_BYTECODE_START) - 1;
	uint64_t saved = slot(stack, position, SLOT_OFFSET);

	if (!frames_read(stack, position, frame) || !is_object(frame->bytecode) ||
	    !is_integer(saved) || integer_of(saved) < first - 1)
		return false;
	int64_t live = live_offset(stack, position, frame->bytecode);

	frame->offset = (int32_t)((live >= first ? live : integer_of(saved)) - first);
	return true;
}

bool frames_is_webassembly(const struct v8 *v8, const struct raw_stack *stack,
			   const struct position *position)
{
	return slot(stack, position, SLOT_CONTEXT) ==
	       UINT64_C(2) * v8_constant(v8, MARKER_WEBASSEMBLY);
}

uint64_t frames_regexp(const struct raw_stack *stack, const struct position *position)
{
	uint64_t value = 0;

	if (position->registers.known & REGISTER_BIT(REGISTER_FP))
		stack_read(stack, position->registers.values[REGISTER_FP] + V8_REGEXP_ARGUMENT_AT,
			   &value);
	return value;
}

uint64_t frames_entered_closure(const struct raw_stack *stack)
{
	return stack->known & REGISTER_BIT(V8_REGISTER_CLOSURE)
		       ? stack->registers[V8_REGISTER_CLOSURE]
		       : 0;
}
