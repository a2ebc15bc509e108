/* Turns off the cycle counter, as record-and-replay tools do. The vDSO's clock would now fault. */
#include "tests/programs/awkward/confinement/confine.h"

int main(void)
{
	CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
	marked_work(WORK_US);
	return say_ok();
}
