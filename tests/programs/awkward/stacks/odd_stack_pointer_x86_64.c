/* Keeps data in the red zone below the stack pointer, and then uses the stack pointer as one more
 * register, as tuned assembly does. It has no handlers, so both are safe. */
#include "tests/programs/awkward/awkward.h"

static void spin_with_stack_pointer(unsigned long value)
{
	long rounds = 20000000;
	__asm__ volatile("xchg %1, %%rsp; 1: dec %0; jnz 1b; xchg %1, %%rsp"
			 : "+r"(rounds), "+r"(value)
			 :
			 : "cc");
}

static __attribute__((noinline)) bool red_zone_survives(void)
{
	volatile long kept[12];
	for (int i = 0; i < 12; i++)
		kept[i] = i;
	spin(10000000);
	for (int i = 0; i < 12; i++)
		if (kept[i] != i)
			return false;
	return true;
}

int main(void)
{
	CHECK(red_zone_survives());
	spin_with_stack_pointer(0);
	spin_with_stack_pointer(-8UL);
	spin_with_stack_pointer(0xdead000000000001);
	spin_with_stack_pointer((unsigned long)guarded_memory(4096) + 4093);
	marked_work(WORK_US);
	return say_ok();
}
