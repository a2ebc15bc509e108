// One `new` whose object lives long, and one whose objects do not.
#include <unistd.h>

char *volatile sink;

__attribute__((noinline)) void keep()
{
	sink = new char[1111];
}

static inline char *make()
{
	return new char[2222];
}

__attribute__((noinline)) void churn()
{
	char *bytes = make();

	sink = bytes;
	delete[] bytes;
}

int main()
{
	keep();
	for (int i = 0; i < 100; i++)
		churn();
	usleep(1100000);
}
