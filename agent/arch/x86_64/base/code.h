#pragma once

#define RETURN_SIZE 1

struct jump {
	uintptr_t at;
	uint8_t code[12];
};

// It takes the place of `ret`, and of the long `nop` that fills the function's 16 bytes.
static inline bool jump_make(struct jump *jump, const uint8_t *function, uintptr_t target)
{
	const uint8_t *at = function + (memcmp(function, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4); // endbr64

	// movabs $target, %rax; jmp *%rax
	*jump = (struct jump){ (uintptr_t)at, { 0x48, 0xb8, [10] = 0xff, 0xe0 } };
	memcpy(jump->code + 2, &target, sizeof(target));
	return (uintptr_t)function % 16 == 0 && at[0] == 0xc3 && at[1] == 0x66 &&
	       (at[2] == 0x66 || at[2] == 0x2e);
}

static inline bool is_after_foreign_call(const uint8_t *address)
{
	return !memcmp(address - 3, "\x41\xff\xd3", 3); // call *%r11
}
