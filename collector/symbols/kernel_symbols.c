#include "collector/symbols/kernel_symbols.h"

#include "collector/binary/sorted.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

// Sizes are not listed. Further than this from a symbol is code that was loaded since.
enum {
	MAX_FUNCTION_SIZE = 128 << 10,
	MAX_HIDDEN_LINES = 4096
};

static void add(struct kernel_symbols *kernel, uint64_t start, const char *name)
{
	size_t size = strlen(name) + 1;

	vec_push(&kernel->symbols,
		 (struct kernel_symbol){ start, name[0] ? kernel->names.count : 0 });
	vec_reserve(&kernel->names, size);
	memcpy(kernel->names.items + kernel->names.count, name, size);
	kernel->names.count += size;
}

// Not strtoull(), which alone would take a fifth of the time.
static uint64_t parse_address(char **text)
{
	uint64_t address = 0;

	for (; isxdigit((unsigned char)**text); ++*text)
		address = address << 4 | (unsigned)((**text & 0xf) + 9 * (**text >> 6));
	return address;
}

void kernel_symbols_read(struct kernel_symbols *kernel, FILE *file)
{
	bool was_code = false, is_sorted = true;
	unsigned hidden = 0;
	uint64_t previous = 0;
	char line[1024];

	*kernel = (struct kernel_symbols){ 0 };
	vec_push(&kernel->names, '\0');
	while (hidden < MAX_HIDDEN_LINES && fgets_unlocked(line, sizeof(line), file)) {
		char *rest = line;
		uint64_t start = parse_address(&rest);

		hidden += !start;
		if (!start || strnlen(rest, 4) < 4)
			continue;
		char *name = rest + 3;

		if (!strncmp(name, "__pfx_", 6) || !strncmp(name, "__cfi_", 6)) // Padding.
			continue;
		name[strcspn(name, "\t \r\n")] = '\0';
		bool is_code = strchr("tTwW", rest[1]) && strcmp(name, "_etext") != 0 &&
			       strcmp(name, "_einittext") != 0;

		if (is_code || was_code) {
			add(kernel, start, is_code ? name : "");
			is_sorted &= start >= previous;
			previous = start;
		}
		was_code = is_code;
	}
	if (!is_sorted)
		sorted_sort(&kernel->symbols);
}

void kernel_symbols_free(struct kernel_symbols *kernel)
{
	vec_free(&kernel->symbols);
	vec_free(&kernel->names);
}

const char *kernel_symbols_find(const struct kernel_symbols *kernel, uint64_t address)
{
	const struct kernel_symbol *symbols = kernel->symbols.items;
	size_t rank = sorted_rank(&kernel->symbols, address);
	const char *best = NULL;

	if (!rank || !kernel->names.items || address - symbols[rank - 1].start >= MAX_FUNCTION_SIZE)
		return NULL;
	for (size_t i = rank; i-- && symbols[i].start == symbols[rank - 1].start;) {
		const char *name = kernel->names.items + symbols[i].name;

		if (symbols[i].name && (!best || strspn(name, "_") < strspn(best, "_")))
			best = name;
	}
	return best;
}
