#include "collector/symbols/running_kernel.h"

#include "collector/symbols/kernel_cache.h"

#include <string.h>
#include <xxhash.h>

#define SYMBOLS_PATH "/proc/kallsyms"
#define LINES_BEFORE_CODE_MAX 2048 // The variables that each CPU has may come first.

struct running_kernel {
	struct kernel_symbols symbols;
	bool has_read_all;
};

static uint64_t find_base(void)
{
	FILE *file = fopen(SYMBOLS_PATH, "re");
	uint64_t base = 0;
	char line[1024];

	if (!file)
		return 0;
	for (int i = 0; !base && i < LINES_BEFORE_CODE_MAX && fgets(line, sizeof(line), file); i++)
		base = strstr(line, " _stext\n") ? strtoull(line, NULL, 16) : 0;
	fclose(file);
	return base;
}

// Some of the kernel's notes hold addresses, and so differ from boot to boot, which does no harm.
static uint64_t find_build(void)
{
	FILE *file = fopen("/sys/kernel/notes", "re");
	char notes[4096];

	if (!file)
		return 0;
	size_t size = fread(notes, 1, sizeof(notes), file);

	fclose(file);
	return memmem(notes, size, "GNU", 4) ? XXH3_64bits(notes, size) : 0; // It has a build id.
}

static void read_all(struct running_kernel *kernel)
{
	FILE *file = fopen(SYMBOLS_PATH, "re");
	char buffer[BUFSIZ]; // Else stdio asks for a quarter of what one read can give.

	kernel->has_read_all = true;
	if (!file)
		return;
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	kernel_symbols_free(&kernel->symbols);
	kernel_symbols_read(&kernel->symbols, file);
	fclose(file);
}

struct running_kernel *running_kernel_create(void)
{
	struct running_kernel *kernel = xcalloc(1, sizeof(*kernel));
	uint64_t base = find_base(), build = base ? find_build() : 0;

	if (build && kernel_cache_load(&kernel->symbols, build, base))
		return kernel;
	read_all(kernel);
	if (build)
		kernel_cache_save(&kernel->symbols, build, base);
	return kernel;
}

void running_kernel_destroy(void *kernel)
{
	kernel_symbols_free(&((struct running_kernel *)kernel)->symbols);
	free(kernel);
}

const char *running_kernel_find(struct running_kernel *kernel, uint64_t address)
{
	const char *name = kernel_symbols_find(&kernel->symbols, address);

	// Modules and BPF programs come and go, so they are never in the cache.
	if (name || kernel->has_read_all)
		return name;
	read_all(kernel);
	return kernel_symbols_find(&kernel->symbols, address);
}
