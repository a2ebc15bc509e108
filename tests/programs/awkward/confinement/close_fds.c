/* Closes every descriptor above 2 and reuses the numbers for files of its own.
 * Nothing else may read, write, seek or close those files. */
#include "tests/programs/awkward/awkward.h"

enum {
	LAST = 200
};

int main(void)
{
	for (volatile int i = 0; i < 20000000; i++) {
	}
	closefrom(3);
	for (int fd = 3; fd <= LAST; fd++) {
		int got = memfd_create("note", 0);
		if (got != fd)
			errx(1, "expected descriptor %d, got %d", fd, got);
		if (pwrite(fd, "mine", 4, 0) != 4)
			err(1, "pwrite");
	}
	marked_work(WORK_US);
	for (int fd = 3; fd <= LAST; fd++) {
		char text[8];
		if (read(fd, text, sizeof text) != 4 || memcmp(text, "mine", 4))
			errx(1, "descriptor %d was touched", fd);
	}
	puts("ok");
}
