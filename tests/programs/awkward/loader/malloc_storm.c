/* Three threads use every allocator entry point without pause. Alignment, zeroing,
 * contents and the errors for impossible requests must be as documented. */
#define OWN_MARKED_WORK
#include "tests/programs/awkward/awkward.h"

#include <malloc.h>
#include <stdint.h>

static volatile size_t huge = SIZE_MAX / 2;

static void check(void *volatile block, size_t size, size_t alignment, const char *name)
{
	if (!block || (uintptr_t)block % alignment || malloc_usable_size(block) < size)
		errx(1, "bad block from %s", name);
	memset(block, 0x5a, size);
	char *volatile grown = realloc(block, 2 * size);
	if (!grown || grown[size - 1] != 0x5a)
		errx(1, "realloc lost data from %s", name);
	free(grown);
}

MARKED void *marked_work(void *arg)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
		for (size_t size = 64; size <= 8192; size += 64) {
			void *aligned = NULL;
			char *volatile zeroed = calloc(size, 1);
			if (!zeroed || zeroed[size - 1])
				errx(1, "calloc did not clear");
			check(zeroed, size, 16, "calloc");
			check(malloc(size), size, 16, "malloc");
			check(reallocarray(NULL, size, 1), size, 16, "reallocarray");
			check(aligned_alloc(64, size), size, 64, "aligned_alloc");
			check(memalign(256, size), size, 256, "memalign");
			check(valloc(size), size, 4096, "valloc");
			check(pvalloc(size), size, 4096, "pvalloc");
			check(posix_memalign(&aligned, 128, size) ? NULL : aligned, size, 128,
			      "posix_memalign");
		}
		errno = 0;
		void *volatile none = calloc(huge, 4);
		if (none || errno != ENOMEM)
			errx(1, "an impossible calloc did not fail properly");
	}
	return arg;
}

int main(void)
{
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		if (pthread_create(&threads[i], NULL, marked_work, NULL))
			errx(1, "no thread");
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	puts("ok");
}
