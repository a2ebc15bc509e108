// Spends CPU time under frames that no compiler laid out: signal frames, the vDSO and the PLT.
#include <signal.h>
#include <string.h>

#include "tests/programs/measure.h"

#define PHASE (300 * MILLISECOND)

FRAME static void inner_handler(int signal)
{
	(void)signal;
	burn(PHASE);
}

FRAME static void outer_handler(int signal)
{
	(void)signal;
	MEASURE_CPU("handler", burn(PHASE));
	MEASURE_CPU("nested", raise(SIGUSR2));
}

FRAME static void send_signal(void)
{
	signal(SIGUSR1, outer_handler);
	signal(SIGUSR2, inner_handler);
	raise(SIGUSR1);
}

// The coarse clock is answered in the vDSO whatever the machine's clock source is.
FRAME static void read_clock(void)
{
	for (int64_t end = cpu_time() + PHASE; cpu_time() < end;)
		for (int i = 0; i < 100000; i++)
			clock_read(CLOCK_MONOTONIC_COARSE);
}

// The callee is so short that a good part of the time is in the PLT's jump.
FRAME static void call_through_plt(const char *text)
{
	for (int64_t end = cpu_time() + PHASE; cpu_time() < end;) {
		for (int i = 0; i < 100000; i++)
			KEEP(strlen(text));
	}
}

int main(void)
{
	send_signal();
	MEASURE_CPU("vdso", read_clock());
	MEASURE_CPU("plt", call_through_plt(""));
	return 0;
}
