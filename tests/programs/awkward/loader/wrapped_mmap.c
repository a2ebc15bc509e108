// Wraps one of the C library's names for mmap around the other, as portability layers do.
#include "tests/programs/awkward/awkward.h"

static int calls;

void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
	CHECK(++calls == 1);
	return mmap64(address, length, protection, flags, fd, offset);
}

int main(void)
{
	CHECK(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	join_thread(start_thread(work_in_thread, NULL));
	return say_ok();
}
