// Known allocations, each site in a function of its own. Prints "SITE BYTES" and "SITE_objects N".
// With an argument, the counts are divided by it.
#include "tests/programs/measure.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include <string>

static const size_t MIB = 1 << 20;
static const int PAUSE_US = 6000; // For the collector, which may have to share a busy core.
static long divisor = 1;

#define SITE(name, times, size, ...)                                                               \
	extern "C" FRAME void name()                                                               \
	{                                                                                          \
		long count = (times) / divisor;                                                    \
		for (long i = 0; i < count; i++) {                                                 \
			if (i % (count / 8 + 1) == 0)                                              \
				usleep(PAUSE_US);                                                  \
			__VA_ARGS__;                                                               \
		}                                                                                  \
		report(#name, (long)(size)*count);                                                 \
		report(#name "_objects", count);                                                   \
	}

template <typename T> INLINED T *kept(T *block)
{
	CHECK(block);
	KEEP(block);
	return block;
}

struct alignas(256) Aligned {
	char bytes[64 << 10];
};

SITE(small_blocks, 40000000, 48, free(kept(malloc(48))))
SITE(large_blocks, 600, 3000000, free(kept(malloc(3000000))))
SITE(zeroed, 100000, 30 * 1000, free(kept(calloc(30, 1000))))
SITE(new_arrays, 1000000, 4000, delete[] kept(new int[1000]))
SITE(new_aligned, 60000, sizeof(Aligned), delete kept(new Aligned))
SITE(aligned, 400000, 8192, free(kept(aligned_alloc(64, 8192))))
SITE(posix_aligned, 400000, 9000, void *block; CHECK(!posix_memalign(&block, 128, 9000));
     free(kept(block)))
SITE(old_aligned, 400000, 10000, free(kept(memalign(32, 10000))))
SITE(resized, 200000, 20000, static void *block; block = kept(realloc(block, 20000));
     if (i == count - 1) free(block))
SITE(mapped, 1000, 4 * MIB,
     char *range = (char *)mmap(0, 4 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
     CHECK(!munmap(range + MIB, MIB) && !munmap(range, MIB) && !munmap(range + 2 * MIB, 2 * MIB)))
SITE(leak, 1000, 2 * MIB, kept(malloc(2 * MIB)))

int main(int count, char **arguments)
{
	divisor = count > 1 ? std::stol(arguments[1]) : 1;
	wait_for_go();
	for (auto site : { small_blocks, large_blocks, zeroed, new_arrays, new_aligned, aligned,
			   posix_aligned, old_aligned, resized, mapped, leak }) {
		site();
		usleep(20000); // No program keeps up such a pace, and the collector shares our
			       // cores.
	}
}
