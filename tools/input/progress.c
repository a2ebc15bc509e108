#include "tools/input/progress.h"

#include "common/base/clock.h"
#include "tools/cli/terminal.h"
#include "tools/cli/units.h"

#include <stdio.h>

#define FIRST_DRAW (300 * MILLISECOND) // A quick report shows nothing.
#define DRAW_GAP (100 * MILLISECOND)

struct input_progress input_progress_start(size_t total)
{
	return (struct input_progress){ .total = total, .draw_at = clock_now() + FIRST_DRAW };
}

void input_progress_step(struct input_progress *progress)
{
	char line[128];

	if (++progress->done == progress->total || clock_now() < progress->draw_at)
		return;
	progress->draw_at = clock_now() + DRAW_GAP;
	snprintf(line, sizeof(line), "ringside: reading file %s%s%s",
		 format_count((int64_t)progress->done + 1).text, progress->total ? " of " : "",
		 progress->total ? format_count((int64_t)progress->total).text : "");
	show_status(line);
}
