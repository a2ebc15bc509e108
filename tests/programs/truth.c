// truth [DEPTH]
// Spends CPU time in five shapes of stack, and prints how much went to each.
#include <alloca.h>

#include "tests/programs/measure.h"

FRAME static void plain_leaf(void)
{
	burn(500 * MILLISECOND);
}

FRAME static void plain_middle(void)
{
	plain_leaf();
}

// 300 frames of this take more than 120 KB.
FRAME static void descend(int depth)
{
	char ballast[400];

	KEEP(ballast);
	if (depth > 1)
		descend(depth - 1);
	else
		burn(400 * MILLISECOND);
	KEEP(ballast);
}

FRAME static int compare(const void *left, const void *right)
{
	compute(3000);
	return *(const int *)left - *(const int *)right;
}

FRAME static void sort(void)
{
	int numbers[200];
	size_t count = sizeof(numbers) / sizeof(*numbers);

	for (int64_t end = cpu_time() + 350 * MILLISECOND; cpu_time() < end;) {
		for (size_t i = 0; i < count; i++)
			numbers[i] = (int)(i * 7919 % count);
		qsort(numbers, count, sizeof(*numbers), compare);
	}
}

INLINED void inlined_inner(void)
{
	burn(300 * MILLISECOND);
}

INLINED void inlined_outer(void)
{
	inlined_inner();
}

FRAME static void inlining_host(void)
{
	inlined_outer();
}

FRAME static void under_alloca(int depth)
{
	char *block = alloca(100 + 333 * (size_t)depth);

	KEEP(block);
	if (depth > 1)
		under_alloca(depth - 1);
	else
		burn(450 * MILLISECOND);
	KEEP(block);
}

int main(int argc, char **argv)
{
	wait_for_go();
	MEASURE_CPU("plain", plain_middle());
	MEASURE_CPU("deep", descend(argc > 1 ? atoi(argv[1]) : 300));
	MEASURE_CPU("qsort", sort());
	MEASURE_CPU("inlined", inlining_host());
	MEASURE_CPU("alloca", under_alloca(4));
	return 0;
}
