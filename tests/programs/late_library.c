// Loaded when the agent is there already.
#include "agent/ringside.h"
#include "tests/programs/measure.h"

void late_work(void *block);

FRAME void late_work(void *block)
{
	ringside_label_set("from", "late");
	free(block);
	block = malloc(7 << 20);
	KEEP(block);
}
