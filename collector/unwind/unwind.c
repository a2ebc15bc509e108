#include "collector/unwind/step_x86_64.h"

enum unwind_end unwind(struct address_space *space, const struct raw_stack *stack,
		       struct frame *frames, size_t limit, size_t *count)
{
	struct position position = { .registers.known = stack->known };

	memcpy(position.registers.values, stack->registers, sizeof(stack->registers));
	for (*count = 0; *count < limit;) {
		uint64_t address = position_address(&position);
		const struct mapping *mapping = address_space_mapping(space, address);

		if (!mapping) {
			frames[(*count)++] = (struct frame){ NULL, address };
			return UNWIND_UNMAPPED;
		}
		frames[(*count)++] = (struct frame){ mapping->binary, address - mapping->bias };
		struct rule rule =
			rules_get(mapping->rules, address - mapping->bias, position.is_return);
		enum step result = step(stack, mapping->rules, rule, &position);

		if (result == STEP_ROOT)
			return UNWIND_ROOT;
		if (result != STEP_TAKEN)
			return result == STEP_OUT_OF_COPY ? UNWIND_OUT_OF_COPY : UNWIND_STUCK;
	}
	return UNWIND_TOO_DEEP;
}
