#pragma once

#define RETURN_SIZE 4
#define BRANCH_REACH (128u << 20)

struct jump {
	uintptr_t at;
	uint8_t code[4];
};

// There is room for one `b`, in the place of `ret`.
static inline bool jump_make(struct jump *jump, const uint32_t *function, uintptr_t target)
{
	const uint32_t *at = function + (*function == 0xd503245f); // bti c
	uintptr_t distance = target - (uintptr_t)at;
	uint32_t branch = 0x14000000 | (distance >> 2 & 0x03ffffff);

	jump->at = (uintptr_t)at;
	memcpy(jump->code, &branch, sizeof(branch));
	return *at == 0xd65f03c0 && distance + BRANCH_REACH < (uintptr_t)2 * BRANCH_REACH;
}

static inline bool is_after_foreign_call(const uint32_t *address)
{
	return address[-1] == 0xd63f0120; // blr x9
}
