// Prints "ready", waits, and on SIGTERM prints "ok". It builds with any C library.
#include <signal.h>
#include <unistd.h>

static void say_ok(int number)
{
	(void)number;
	_exit(write(1, "ok\n", 3) != 3);
}

int main(void)
{
	signal(SIGTERM, say_ok);
	if (write(1, "ready\n", 6) == 6)
		pause();
	return 1;
}
