// A name that passes for a rotated file's must be the very one that rotation would write.
#include "common/profile/period_name.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *name = strndup((const char *)data, size);
	struct period period;

	if (name && period_parse(name, &period)) {
		period.end -= period.end != PERIOD_OPEN;
		if (strcmp(period_name(period).text, name) != 0)
			abort();
	}
	free(name);
	return 0;
}
