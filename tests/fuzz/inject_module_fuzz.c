// The input is a target's memory, with a module's ELF header at address zero.
#include "collector/inject/module.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int memory = memfd_create("memory", 0);
	struct module module;

	if (write(memory, bytes, size) != (ssize_t)size)
		abort();
	if (module_read(&module, memory, 0))
		module_find(&module, "malloc");
	close(memory);
	return 0;
}
