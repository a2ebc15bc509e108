#include "tests/fuzz/listing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_listing(jitdump_parse, data, size);
	return 0;
}
