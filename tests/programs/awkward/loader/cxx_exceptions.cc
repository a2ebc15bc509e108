// Three threads throw and catch in a tight loop. Every exception must be caught
// and every destructor on the way must run.
#define OWN_MARKED_WORK
#include "tests/programs/awkward/awkward.h"

#include <cstdio>
#include <ctime>
#include <stdexcept>
#include <thread>

struct Counter {
	long &count;
	~Counter()
	{
		count++;
	}
};

__attribute__((noinline)) static void descend(int depth, long &destroyed)
{
	Counter counter{ destroyed };
	if (depth == 1)
		throw std::runtime_error("bottom");
	descend(depth - 1, destroyed);
}

MARKED void marked_work()
{
	long thrown = 0, caught = 0, destroyed = 0;
	for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
		for (int i = 0; i < 100; i++, thrown++) {
			try {
				descend(5, destroyed);
			} catch (const std::runtime_error &) {
				caught++;
			}
		}
	}
	if (caught != thrown || destroyed != 5 * thrown)
		errx(1, "unwinding went wrong");
}

int main()
{
	std::thread first(marked_work), second(marked_work);
	marked_work();
	first.join();
	second.join();
	std::puts("ok");
}
