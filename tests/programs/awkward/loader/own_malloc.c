/* Defines its own malloc family over a static arena. The C library must use it,
 * and free must never be given a block from another allocator. */
#include "tests/programs/awkward/awkward.h"

#include <stdatomic.h>

static _Alignas(16) char arena[256 << 20];
static atomic_size_t used;
static volatile int foreign;

static int ours(void *block)
{
	return (char *)block > arena && (char *)block < arena + used;
}

__attribute__((noinline)) void *malloc(size_t size)
{
	if (size > sizeof arena)
		return NULL;
	size_t span = 16 + (size + 16) / 16 * 16, at = atomic_fetch_add(&used, span);
	if (at + span > sizeof arena)
		return NULL;
	memcpy(arena + at, &size, sizeof size);
	return arena + at + 16;
}

__attribute__((noinline)) void free(void *block)
{
	foreign += block && !ours(block);
}

void *calloc(size_t count, size_t size)
{
	return __builtin_mul_overflow(count, size, &size) ? NULL : malloc(size); /* never reused */
}

void *realloc(void *block, size_t size)
{
	size_t old = ours(block) ? ((size_t *)block)[-2] : 0;
	void *grown = malloc(size);
	if (grown && old)
		memcpy(grown, block, old < size ? old : size);
	free(block);
	return grown;
}

int main(void)
{
	char *text;
	if (asprintf(&text, "%d", 42) < 0 || !ours(text))
		errx(1, "another malloc was used");
	marked_work(WORK_US);
	if (foreign)
		errx(1, "free was given a foreign block");
	puts("ok");
}
