// Makes every call of release 0.2.0's ringside.h, as docs/api.md has them.
#include "ringside.h"

#include <unistd.h>

int main(void)
{
	static const uint8_t trace_id[16] = { [15] = 5 };
	static char pool[3][32];

	ringside_label_set("endpoint", "/shop");
	ringside_sample(1);
	ringside_span_set(trace_id, 7, 6);
	ringside_sample(10);
	ringside_span_clear();
	ringside_label_set("endpoint", NULL);
	ringside_pause();
	ringside_sample(1000);
	ringside_resume();
	ringside_sample(100);

	ringside_mark_begin("load");
	usleep(5000);
	ringside_mark_end("load");
	ringside_mark_elapsed("query", 2000000);
	ringside_mark("done");

	for (int i = 0; i < 3; i++)
		ringside_allocated(pool[i], sizeof(pool[i]), "Row");
	ringside_freed(pool[0]);
	ringside_freed(pool[1]);
	return !ringside_is_recording();
}
