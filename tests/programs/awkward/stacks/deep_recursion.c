/* Works at the bottom of 50000 frames, several megabytes of stack.
 * Every frame must be intact on the way back. */
#include "tests/programs/awkward/awkward.h"

__attribute__((noinline)) static int descend(int depth)
{
	volatile int locals[12];
	locals[0] = locals[11] = depth;
	int below = 0;
	if (depth > 1)
		below = descend(depth - 1);
	else
		marked_work(WORK_US);
	if (locals[0] != depth || locals[11] != depth)
		errx(1, "frame %d changed", depth);
	return below + 1;
}

int main(void)
{
	if (descend(50000) != 50000)
		errx(1, "wrong depth");
	puts("ok");
}
