/* Forks with enough small pages mapped that each fork takes milliseconds.
 * Every fork must complete instead of being restarted for ever. */
#include "tests/programs/awkward/awkward.h"

int main(void)
{
	size_t size = (size_t)1 << 30;
	volatile char *area = mmap(NULL, size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (area == MAP_FAILED)
		err(1, "mmap");
	madvise((void *)area, size, MADV_NOHUGEPAGE);
	area[0] = 1;
	for (size_t at = 4096; at < size; at += 4096) /* fills page tables, not memory */
		if (area[at])
			errx(1, "fresh page is not zero");
	alarm(100);
	for (int i = 0; i < 20; i++) {
		int status = -1;
		pid_t child = fork();
		if (child == 0)
			_exit(area[0]);
		if (child < 0 || waitpid(child, &status, 0) != child)
			err(1, "fork or wait");
		if (status != 1 << 8)
			errx(1, "child ended with status %#x", status);
	}
	marked_work(WORK_US);
	puts("ok");
}
