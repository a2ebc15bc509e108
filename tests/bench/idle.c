// idle THREADS
// Keeps that many threads asleep until its standard input ends.
#include "tests/programs/idle.h"

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	start_idle_threads(atoi(argv[1]));
	wait_for_go();
	return 0;
}
