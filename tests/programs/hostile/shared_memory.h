// Finds the memory that this process shares with the collector.
#pragma once

#include "tests/programs/awkward/awkward.h"

#include "common/wire/calls.h"
#include "common/wire/meeting.h"

static struct shared_header *find_shared(size_t *size)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512] = "", *rest;

	while (!strstr(line, "memfd:ringside"))
		CHECK(fgets(line, sizeof line, maps));
	fclose(maps);
	uintptr_t start = strtoul(line, &rest, 16);

	*size = strtoul(rest + 1, NULL, 16) - start;
	return (struct shared_header *)start;
}
