// A small ELF file made in memory, which is how libdw is shown a target's data. It then sees only
// the sections that we chose, in bytes that cannot change, and knows of no file to open.
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct image_section {
	const char *name;
	size_t size;
	uint8_t *bytes; // Set by elf_image_create() to zeros for the caller to fill.
};

struct elf_image {
	Elf *elf;
	uint8_t *memory;
	size_t size;
};

// Pages of a large image take memory only once they are written.
bool elf_image_create(struct elf_image *image, uint16_t machine, struct image_section *sections,
		      size_t count);
void elf_image_destroy(struct elf_image *image); // Accepts one of all zeros.
