// Spends its time in a function that only debug information can name, once it is stripped.
static volatile unsigned long sum;

static inline __attribute__((always_inline)) void inlined_loop(void)
{
	for (unsigned long i = 0; i < 100000000; i++)
		sum += i;
}

static __attribute__((noinline)) void hidden_work(void)
{
	inlined_loop();
}

int main(void)
{
	hidden_work();
	return !sum;
}
