#include "collector/binary/elf_image.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	NAME_SIZE = 32,
	// Zeros after each section, which end any string or number that damage left open.
	PADDING = 64,
	MIN_MAPPED_SIZE = 64 << 10,
};

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static size_t padded(size_t size)
{
	return (size + PADDING + 15) & ~(size_t)15;
}

static uint8_t *allocate(size_t size)
{
	if (size < MIN_MAPPED_SIZE)
		return calloc(size, 1);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

bool elf_image_create(struct elf_image *image, uint16_t machine, struct image_section *sections,
		      size_t count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t total = count + 2; // With the null section and the names.
	size_t names = sizeof(Elf64_Ehdr) + total * sizeof(Elf64_Shdr);
	size_t offset = names + total * NAME_SIZE;

	pthread_once(&once, start_libelf);
	*image = (struct elf_image){ .size = offset };
	for (size_t i = 0; i < count; i++)
		image->size += padded(sections[i].size);
	image->memory = allocate(image->size);
	if (!image->memory)
		return false;
	Elf64_Ehdr *header = (Elf64_Ehdr *)image->memory;
	Elf64_Shdr *headers = (Elf64_Shdr *)(header + 1);

	*header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = machine,
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(*header),
		.e_ehsize = sizeof(*header),
		.e_shentsize = sizeof(*headers),
		.e_shnum = (uint16_t)total,
		.e_shstrndx = 1,
	};
	headers[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
				   .sh_offset = names,
				   .sh_size = total * NAME_SIZE };
	for (size_t i = 0; i < count; i++) {
		size_t name = (i + 1) * NAME_SIZE;

		memcpy(image->memory + names + name, sections[i].name,
		       strnlen(sections[i].name, NAME_SIZE - 1));
		headers[i + 2] = (Elf64_Shdr){ .sh_name = (uint32_t)name,
					       .sh_type = SHT_PROGBITS,
					       .sh_offset = offset,
					       .sh_size = sections[i].size };
		sections[i].bytes = image->memory + offset;
		offset += padded(sections[i].size);
	}
	image->elf = elf_memory((char *)image->memory, image->size);
	if (!image->elf)
		elf_image_destroy(image);
	return image->elf;
}

void elf_image_destroy(struct elf_image *image)
{
	elf_end(image->elf);
	if (image->size < MIN_MAPPED_SIZE)
		free(image->memory);
	else if (image->memory)
		munmap(image->memory, image->size);
	*image = (struct elf_image){ 0 };
}
