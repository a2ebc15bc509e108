#pragma once

#include "tests/programs/measure.h"

// Calls a function under a stack of about 40 frames and 7 KB, the benchmarks' common ground.
enum {
	DEEP_FRAMES = 35
};

FRAME static void call_deep(int depth, void (*work)(int64_t), int64_t duration)
{
	char ballast[160];

	KEEP(ballast);
	if (depth > 1)
		call_deep(depth - 1, work, duration);
	else
		work(duration);
	KEEP(ballast);
}
