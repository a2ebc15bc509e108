// A library to build twice, with another -DWORK=name and -DBALLAST=bytes: the same addresses then
// have other names and other unwind rules.
#include "tests/programs/measure.h"

#ifndef WORK
#define WORK work
#define BALLAST 256
#endif

FRAME static void WORK(void)
{
	char ballast[BALLAST];

	KEEP(ballast);
	burn(200 * MILLISECOND);
	KEEP(ballast);
}

void plugin_run(void);

FRAME void plugin_run(void)
{
	WORK();
}
